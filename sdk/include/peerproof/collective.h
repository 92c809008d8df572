/* Collectives through the library that training jobs use: NCCL on NVIDIA GPUs.
 *
 * A rank is a process with one device. No call waits for another rank: it starts the work, and
 * poll says when the library has taken it in. Call these from one thread at a time. A failed call
 * leaves its reason in pp_host.last_error.
 *
 * describe():
 *   {"library": "/usr/lib/libnccl.so.2",
 *    "version": "2.28.9",                   null, like the library, if it could not be loaded
 *    "passed_over": null,                   or a file that a job may use instead, and why not here
 *    "settings": [{"name": "NCCL_P2P_LEVEL", "value": "SYS",
 *                  "source": "environment"}],        or a file's path; inherited ones only
 *    "connections": [{"from": 0, "to": 1,            ranks; those that this rank knows of
 *                     "transport": "P2P/CUMEM",      in the library's words
 *                     "path": "direct"}],            as in pp_case_begin
 *    "choices": [{"operation": "all-reduce",         each algorithm and protocol that has
 *                 "name": "RING/LL128"}],            carried it, if this rank knows of them
 *    "multicast": true,                     whether it can sum in the switches; null if unknown
 *    "obstacle": {"kind": "shared-memory",  what in the set-up made a call fail; null if nothing
 *                 "message": "...", "remedy": "..."}}         the remedy may be empty or absent
 *
 * A failure of create, poll or a collective is a fault, unless it is PP_OUT_OF_MEMORY, or
 * PP_UNAVAILABLE for an obstacle. The kinds "interface" and "loopback" are filters that would stop
 * ranks of several nodes, and "fabric-not-ready" passes within seconds on a sound machine. */
#ifndef PEERPROOF_COLLECTIVE_H
#define PEERPROOF_COLLECTIVE_H

#include <peerproof/device.h>

#define PP_COLLECTIVE_EXTENSION "peerproof.collective/1"

/* In a group's environment, this keeps collectives off the direct paths between devices. */
#define PP_COLLECTIVE_WITHOUT_P2P "NCCL_P2P_DISABLE=1"

enum { PP_MAX_MEMBERS = 65536 };

typedef struct pp_collective_setup {
  size_t struct_size;
  pp_device device;
  int32_t spans_nodes; /* If 0, the library is kept to the loopback interface. */
  const char* library; /* A path, or NULL for the one that the user's jobs would get. */
  /* Where the library logs its start-up and its graph search, in a file of this process alone.
   * Without it no connections are known. */
  const char* log_file;
  /* NULL, or where rank 0 writes the library's view of the machine, if it has one. */
  const char* topology_file;
} pp_collective_setup;

/* One rank makes it, must outlive the others' create, and hands it to them by other means. */
typedef struct pp_collective_id {
  unsigned char bytes[128];
} pp_collective_id;

typedef struct pp_member {
  int32_t node;
  pp_device device;
} pp_member;

typedef struct pp_world {
  size_t struct_size;
  pp_collective_id id;
  const pp_member* members; /* By rank. */
  int32_t member_count;
  int32_t rank;
} pp_world;

/* The backend's, from create until abort. */
typedef struct pp_communicator pp_communicator;

/* One rank's share of a sum: 32-bit floats that are whole numbers, small enough that the sum over
 * all ranks is exact in any order. All ranks give the same pattern. */
typedef struct pp_addends {
  pp_pattern pattern;
  int32_t rank;
  int32_t rank_count;
} pp_addends;

/* Since 1.1, like all down to the table. Of n ranks, a "share" is one n-th of a span. */
typedef int32_t pp_operation;
enum {
  PP_OPERATION_ALL_REDUCE = 0,     /* Each rank receives the sum of what all send. */
  PP_OPERATION_ALL_GATHER = 1,     /* Share r of what each receives is what rank r sends. */
  PP_OPERATION_REDUCE_SCATTER = 2, /* Rank r receives the sum of every rank's share r. */
  PP_OPERATION_ALL_TO_ALL = 3,     /* Share d of what rank s sends lands in share s at rank d. */
  PP_OPERATION_BROADCAST = 4,      /* Each receives what rank `peer` sends. */
  PP_OPERATION_SEND_RECEIVE = 5    /* Rank r sends to rank (r + `peer`) modulo n. */
};

typedef int32_t pp_element;
enum {
  PP_ELEMENT_FLOAT32 = 0,
  PP_ELEMENT_FLOAT16 = 1,
  PP_ELEMENT_BFLOAT16 = 2,
  PP_ELEMENT_INT32 = 3, /* Sums of this and the next wrap. */
  PP_ELEMENT_UINT8 = 4
};

/* Offsets and shares are multiples of the element's size. The spans lie apart, or else in place:
 * they are the same, or the smaller is this rank's share of the larger. All-to-all and
 * send-receive cannot work in place. */
typedef struct pp_collective {
  size_t struct_size;
  pp_operation operation;
  pp_element element;
  pp_span send;
  pp_span receive;
  int32_t peer; /* From 0 to n - 1. */
  /* It is recorded as a graph, and that is launched. The communicator keeps the graph, and
   * launches it again for a request with the same fields. */
  int32_t in_graph;
} pp_collective;

/* Addends or their sum, in any element: whole numbers whose sum is exact in any order. Where an
 * element has too few bits for so many ranks, groups of them take turns, and the others add 0. */
typedef struct pp_sum {
  pp_span span;
  pp_addends addends;
  pp_element element;
  int32_t of_all_ranks; /* If 0, these are the addends of `addends.rank` alone. */
} pp_sum;

typedef struct pp_collective_extension pp_collective_extension;
struct pp_collective_extension {
  size_t struct_size;
  void* self;

  /* First, and once in a process, as libraries read their settings only once.
   * PP_UNAVAILABLE if there is no library, or PP_BAD_INPUT if the one that was named is none. */
  pp_status (*load)(const pp_collective_extension*, const pp_collective_setup* setup);
  /* Also after a failure. Connections are made on first use, so ask after a collective. The text
   * belongs to the backend until the next call. */
  pp_status (*describe)(const pp_collective_extension*, const char** json);

  pp_status (*make_id)(const pp_collective_extension*, pp_collective_id* id);
  pp_status (*create)(const pp_collective_extension*, const pp_world* world,
                      pp_communicator** communicator);
  /* After create or a collective, use neither the communicator nor the stream until
   * `ready` is set. Keep polling while the stream runs: after an error it may never finish. */
  pp_status (*poll)(const pp_collective_extension*, pp_communicator* communicator, int32_t* ready);
  /* Ends its work, done or not, and frees it. Do this before releasing the buffers of a collective
   * that has not finished. A library can hang even here, which the host's stall limit ends. */
  void (*abort)(const pp_collective_extension*, pp_communicator* communicator);

  /* Both work in place. Every rank makes the same calls in the same order. The buffer must live
   * until the stream is finished or the communicator aborted. */
  pp_status (*broadcast)(const pp_collective_extension*, pp_communicator* communicator,
                         const pp_stream* stream, pp_span span, int32_t root);
  /* Sums 32-bit floats. */
  pp_status (*all_reduce)(const pp_collective_extension*, pp_communicator* communicator,
                          const pp_stream* stream, pp_span span);

  /* The rest is local work on 32-bit words: offsets, sizes and origins are multiples of 4. */
  pp_status (*fill_addends)(const pp_collective_extension*, const pp_stream* stream, pp_span span,
                            pp_addends addends);
  /* Compares every word with the sum over all ranks, and waits. Writes `damage` if one differs. */
  pp_status (*verify_sum)(const pp_collective_extension*, const pp_stream* stream, pp_span span,
                          pp_addends addends, pp_mismatch* mismatch, pp_damage* damage);
  /* Adds `src` to `dst` as integers that wrap, so that no bit of either is rounded away. */
  pp_status (*accumulate)(const pp_collective_extension*, const pp_stream* stream, pp_span dst,
                          pp_span src);
  /* Depends on every word and its place. It waits. */
  pp_status (*checksum)(const pp_collective_extension*, const pp_stream* stream, pp_span span,
                        uint64_t* checksum);

  /* Since 1.1. Any collective, under the rules of broadcast. */
  pp_status (*start)(const pp_collective_extension*, pp_communicator* communicator,
                     const pp_stream* stream, const pp_collective* collective);
  /* Frees the communicator's graphs, as abort does too. They go before their buffers. */
  pp_status (*drop_graphs)(const pp_collective_extension*, pp_communicator* communicator);
  pp_status (*fill_sum)(const pp_collective_extension*, const pp_stream* stream, const pp_sum* sum);
  /* As verify_sum for each of `count`, with one wait. `words_wrong` counts elements. */
  pp_status (*verify_sums)(const pp_collective_extension*, const pp_stream* stream,
                           const pp_sum* sums, size_t count, pp_mismatch* mismatches,
                           pp_damage* damages);
};

#endif

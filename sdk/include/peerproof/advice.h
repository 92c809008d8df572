/* What to do about a fault, as data that a backend supplies in pp_backend.advice. Since ABI 1.1.
 *
 *   {"environment": ["NCCL_", "CUDA_"],
 *    "remedies": {"inventory.unavailable": "Check that nvidia-smi answers."},
 *    "causes": [{"when": ["over:pcie", "iommu:translating"], "unless": ["virtual-machine"],
 *                "cause": "the IOMMU is translating",
 *                "cure": "Boot with iommu=pt.",
 *                "action": "configure"}],
 *    "workarounds": [{"when": ["path:direct"], "unless": ["self"],
 *                     "program": "nccl",
 *                     "setting": "NCCL_P2P_DISABLE=1",
 *                     "try": ["path:direct"]}]}
 *
 * A run records the variables that start with one of `environment`. Each key of `remedies` is a
 * pattern for standard finding codes, whose remedy it replaces in the maker's own words.
 *
 * The host describes each suspect by a set of traits. A row applies if every pattern of `when`
 * matches some trait and no pattern of `unless` matches any. Patterns are those of the shell, with
 * @(this|that) and !(that).
 *
 * A suspect takes the first row of `causes` that applies and has a `cause`, and the `cure` of every
 * row that applies and has none. It takes every workaround that applies, in the table's order, so
 * list the narrowest first. Texts may hold {driver}, {devices} and {bridges}.
 *
 * A workaround with `try` is a list of environment entries with spaces between, which a probe may
 * give to new ranks after a collective has failed. `try` holds patterns like those of `when`, for
 * the traits marked with * below. If such a setting lifts a fault of collectives, the row's
 * `shows_scope` becomes the suspect's scope. `peerproof explain` lists the workarounds whose `when`
 * holds "path:direct", each with its `note`.
 *
 * The probe `engine` tries the workarounds that have `try` and whose `program` is llama.cpp, vllm
 * or sglang, and takes the last for the one that turns all peer traffic off. Their settings may
 * also hold flags and "unset NAME".
 *
 *   kind:K, scope:S       as in report.json
 *   code:C *              each fault's code
 *   mechanism:M, path:P *  of each failing case
 *   over:pcie, over:nvlink      what the failing direct paths run on
 *   self                  a device failed with no other device involved
 *   nvlink *, nvswitch *  some GPUs are joined in that way
 *   nvlink:sound          pairs with NVLinks passed, and none failed
 *   several-sockets *, several-switches *      the GPUs are spread over several, some sharing one
 *   lifted:SETTING        the failing case passed with that setting
 *   only-with:load        each failing case has the fact `with` of that value, and one passed the
 *                         workaround "without load"; otherwise also-without:load or seen-with:load
 *   no-peer-access        no pair of GPUs has a direct path
 *   iommu:MODE, acs:redirect, acs:off, small-bar, virtual-machine, bare-metal, model:NAME,
 *   host-link:KIND        what the inventory says of the suspect's devices, where it is known */
#ifndef PEERPROOF_ADVICE_H
#define PEERPROOF_ADVICE_H

/* What must be done about a finding or a suspect, mildest first. */
#define PP_ACTION_NONE "none"
#define PP_ACTION_WATCH "watch"
#define PP_ACTION_CONFIGURE "configure"
#define PP_ACTION_RESTART_JOB "restart-job"
#define PP_ACTION_RESET_GPU "reset-gpu"
#define PP_ACTION_REBOOT "reboot"
#define PP_ACTION_SERVICE "service"

#endif

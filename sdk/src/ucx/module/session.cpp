#include <netinet/in.h>
#include <peerproof/version.h>
#include <poll.h>

#include "endpoint.hpp"
#include "log.hpp"

namespace peerproof::ucx {
namespace {

Handle<ucp_context_h, ucp_cleanup> create_context(const Options& options) {
  ucp_config_t* read = nullptr;
  require_ok(ucp_config_read(nullptr, nullptr, &read), "ucp_config_read");
  const Handle<ucp_config_t*, ucp_config_release> config(read);
  const auto set = [&](const char* name, const std::string& value) {
    if (!value.empty()) require_ok(ucp_config_modify(read, name, value.c_str()), name);
  };
  set("NET_DEVICES", options.net_devices);
  set("TLS", options.transports);
  // The default since 1.16. The older protocols copy GPU memory with memcpy, and name no path.
  set("PROTO_ENABLE", "y");
  // The first choice, rdmacm, cannot listen on an interface without RDMA.
  set("SOCKADDR_TLS_PRIORITY", "tcp");

  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES;
  params.features = UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP;
  ucp_context_h context = nullptr;
  require_ok(ucp_init(&params, read, &context), ("ucp_init on " + options.net_devices).c_str());
  return Handle<ucp_context_h, ucp_cleanup>(context);
}

Handle<ucp_worker_h, ucp_worker_destroy> create_worker(ucp_context_h context) {
  ucp_worker_params_t params{};
  params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
  params.thread_mode = UCS_THREAD_MODE_SINGLE;
  ucp_worker_h worker = nullptr;
  require_ok(ucp_worker_create(context, &params, &worker), "ucp_worker_create");
  return Handle<ucp_worker_h, ucp_worker_destroy>(worker);
}

ucs_sock_addr_t view_of(const sockaddr_storage& address) {
  const auto size = address.ss_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  return {reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)};
}

class WorkerSession : public Session {
 public:
  explicit WorkerSession(const Options& options)
      : context_(create_context(options)),
        worker_(create_worker(context_.get())),
        survives_errors_(options.survives_errors) {
    require_ok(ucp_worker_get_efd(worker_.get(), &events_.fd), "ucp_worker_get_efd");
  }

  [[nodiscard]] bool supports_cuda() const override {
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    require_ok(ucp_context_query(context_.get(), &attributes), "ucp_context_query");
    return (attributes.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA)) != 0;
  }

  std::unique_ptr<Region> expose(void* address, Bytes size, bool is_cuda) override {
    return std::make_unique<MappedRegion>(context_.get(), address, size,
                                          is_cuda ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST);
  }

  [[nodiscard]] std::string address() const override {
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    require_ok(ucp_worker_query(worker_.get(), &attributes), "ucp_worker_query");
    std::string bytes(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(worker_.get(), attributes.address);
    return bytes;
  }

  std::unique_ptr<Endpoint> connect(const std::string& address) override {
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    params.address = reinterpret_cast<const ucp_address_t*>(address.data());
    return std::make_unique<OneSidedEndpoint>(worker_.get(), params, survives_errors_);
  }

  std::string listen(const std::string& socket_address) override {
    const auto address = unpack<sockaddr_storage>(socket_address);
    ucp_listener_params_t params{};
    params.field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER;
    params.sockaddr = view_of(address);
    params.conn_handler = {[](ucp_conn_request_h request, void* self) {
                             static_cast<WorkerSession*>(self)->accept(request);
                           },
                           this};
    ucp_listener_h listener = nullptr;
    require_ok(ucp_listener_create(worker_.get(), &params, &listener), "ucp_listener_create");
    listener_.reset(listener);

    ucp_listener_attr_t attributes{};
    attributes.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR;
    require_ok(ucp_listener_query(listener, &attributes), "ucp_listener_query");
    return pack(attributes.sockaddr);
  }

  std::unique_ptr<Endpoint> dial(const std::string& socket_address) override {
    const auto address = unpack<sockaddr_storage>(socket_address);
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_FLAGS | UCP_EP_PARAM_FIELD_SOCK_ADDR;
    params.flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER;
    params.sockaddr = view_of(address);
    return std::make_unique<OneSidedEndpoint>(worker_.get(), params);
  }

  void stop_listening() override {
    listener_.reset();
    accepted_.clear();
  }

  bool progress() override { return ucp_worker_progress(worker_.get()) != 0; }

  void sleep(std::chrono::milliseconds limit) override {
    if (ucp_worker_arm(worker_.get()) == UCS_OK)
      ::poll(&events_, 1, static_cast<int>(limit.count()));
  }

  void wake() override { ucp_worker_signal(worker_.get()); }

 private:
  void accept(ucp_conn_request_h request) noexcept {
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST;
    params.conn_request = request;
    try {
      accepted_.push_back(std::make_unique<OneSidedEndpoint>(worker_.get(), params));
    } catch (const std::exception&) {
      // UCX has logged why and turned the caller away, which reports it if it is one of ours.
      return;
    }
  }

  Handle<ucp_context_h, ucp_cleanup> context_;
  Handle<ucp_worker_h, ucp_worker_destroy> worker_;
  bool survives_errors_;
  pollfd events_{.events = POLLIN};
  std::vector<std::unique_ptr<Endpoint>> accepted_;
  Handle<ucp_listener_h, ucp_listener_destroy> listener_;
};

std::unique_ptr<Session> open_session(const Options& options) {
  if (options.survives_errors) ErrorLog::instance();
  return std::make_unique<WorkerSession>(options);
}

std::string take_error_line(const std::string& device) { return ErrorLog::instance().take(device); }

}  // namespace

extern "C" __attribute__((visibility("default"))) const Module peerproof_pair_ucx{
    PEERPROOF_VERSION, ucp_get_version_string, [] { return std::uncaught_exceptions(); },
    open_session, take_error_line};

}  // namespace peerproof::ucx

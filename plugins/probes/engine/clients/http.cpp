#include "http.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <peerproof/error.hpp>
#include <peerproof/json_member.hpp>
#include <peerproof/text.hpp>

namespace peerproof::engine {
namespace {

constexpr Bytes most_reply_bytes = 16_MiB;
constexpr long connect_seconds = 10;

std::size_t add_to_body(const char* data, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > most_reply_bytes) return 0;
  text.append(data, size);
  return size;
}

std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text == nullptr ? "" : text;
}

std::string complaint_in(const Reply& reply) {
  const Json json = reply.parsed();
  for (const Json* text : {&member(member(json, "error"), "message"), &member(json, "message")}) {
    if (text->is_string()) return text->get<std::string>();
  }
  return std::string(trimmed(reply.body));
}

}  // namespace

Address parse_address(const std::string& key, std::string_view text) {
  std::string typed(trimmed(text));
  if (typed.find("://") == std::string::npos) typed = "http://" + typed;
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  const bool is_url = curl_url_set(url.get(), CURLUPART_URL, typed.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  if (!is_url || (scheme != "http" && scheme != "https")) {
    throw Error(PP_BAD_INPUT, key + " is not a URL such as http://127.0.0.1:8080");
  }
  if (typed.find_first_of("@?#") != std::string::npos) {
    throw Error(PP_BAD_INPUT, key +
                                  " may hold no password and no query, since reports show it. "
                                  "Put a key in a variable, and name that in api_key_env");
  }
  Address address{part_of(url.get(), CURLUPART_URL)};
  for (const std::string_view end : {"/", "/v1"}) {
    if (address.url.ends_with(end)) address.url.resize(address.url.size() - end.size());
  }
  const std::string host = lower_case(part_of(url.get(), CURLUPART_HOST));
  address.is_loopback =
      host == "localhost" || host == "[::1]" || host == "0.0.0.0" || host.starts_with("127.");
  return address;
}

Json Reply::parsed() const {
  constexpr int most_levels = 64;
  if (json_exceeds(body, most_levels, 1'000'000)) return {};
  const Json json = Json::parse(body, nullptr, false);
  return json.is_discarded() ? Json() : json;
}

Json Reply::json() const {
  if (status == 401 || status == 403) {
    throw NoAnswer(fmt::format(
        "wants an API key, or another one (HTTP {}); name its variable in api_key_env", status));
  }
  if (status / 100 == 3) {
    throw NoAnswer(
        fmt::format("redirects {} (HTTP {}), and no redirect is followed", path, status));
  }
  if (status != 200) {
    throw NoAnswer(fmt::format("answered {} with HTTP {}: {}", path, status, complaint_in(*this)));
  }
  Json json = parsed();
  if (json.is_object()) return json;
  throw NoAnswer(body.empty() ? "gave an empty answer to " + path
                              : fmt::format("answered {} with no JSON object: {}", path, body));
}

Http::Http(std::string url, const std::string& api_key, Seconds timeout,
           std::function<void()> while_waiting)
    : url_(std::move(url)),
      while_waiting_(std::move(while_waiting)),
      timeout_(timeout),
      headers_(curl_slist_append(nullptr, "Content-Type: application/json")),
      request_(curl_easy_init()),
      connections_(curl_multi_init()) {
  if (!headers_ || !request_ || !connections_) throw std::bad_alloc();
  // Otherwise curl waits a second for leave to send a long prompt.
  curl_slist_append(headers_.get(), "Expect:");
  if (!api_key.empty()) {
    curl_slist_append(headers_.get(), ("Authorization: Bearer " + api_key).c_str());
  }
  CURL* request = request_.get();
  curl_easy_setopt(request, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(request, CURLOPT_PROXY, "");
  // The libcurl of the packages does not know where this system keeps its certificates.
  for (const char* file : {"/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/certs/ca-certificates.crt"}) {
    if (access(file, R_OK) == 0) curl_easy_setopt(request, CURLOPT_CAINFO, file);
  }
  curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(request, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(request, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count() * 1000));
  curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, add_to_body);
}

Reply Http::send(const std::string& path, const Json* body) {
  CURL* request = request_.get();
  Reply reply{path};
  curl_easy_setopt(request, CURLOPT_URL, (url_ + path).c_str());
  curl_easy_setopt(request, CURLOPT_WRITEDATA, &reply.body);
  if (body == nullptr) {
    curl_easy_setopt(request, CURLOPT_HTTPGET, 1L);
  } else {
    const std::string text = body->dump(-1, ' ', false, Json::error_handler_t::replace);
    curl_easy_setopt(request, CURLOPT_COPYPOSTFIELDS, text.c_str());
  }
  const CURLcode result = perform();
  curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &reply.status);
  if (result == CURLE_OK) return reply;

  if (result == CURLE_WRITE_ERROR) {
    throw NoAnswer(fmt::format("answered {} with over {}", path, format_bytes(most_reply_bytes)));
  }
  long sent_bytes = 0;
  curl_easy_getinfo(request, CURLINFO_REQUEST_SIZE, &sent_bytes);
  if (result == CURLE_OPERATION_TIMEDOUT && sent_bytes > 0) {
    throw NoAnswer(fmt::format("did not answer {} within {}", path, format_duration(timeout_)),
                   NoAnswer::Cause::silent);
  }
  throw NoAnswer(fmt::format("did not answer {}: {}", path, curl_easy_strerror(result)),
                 NoAnswer::Cause::unreachable);
}

CURLcode Http::perform() {
  const auto start = std::chrono::steady_clock::now();
  const auto finish = [&](CURL* request) {
    curl_multi_remove_handle(connections_.get(), request);
    waited_ += std::chrono::steady_clock::now() - start;
  };
  curl_multi_add_handle(connections_.get(), request_.get());
  const std::unique_ptr<CURL, decltype(finish)> in_flight(request_.get(), finish);
  for (int count = 0; curl_multi_perform(connections_.get(), &count) == CURLM_OK;) {
    if (const CURLMsg* done = curl_multi_info_read(connections_.get(), &count)) {
      return done->data.result;
    }
    while_waiting_();
    constexpr int milliseconds = 50;
    curl_multi_poll(connections_.get(), nullptr, 0, milliseconds, nullptr);
  }
  return CURLE_FAILED_INIT;
}

}  // namespace peerproof::engine

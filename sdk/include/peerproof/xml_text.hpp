// For plugins that link pugixml.
#pragma once

#include <pugixml.hpp>
#include <string>

namespace peerproof {

// Takes pugixml's output. A stream will not do: the library may be on another C++ runtime.
struct XmlText : pugi::xml_writer {
  std::string text;

  void write(const void* data, std::size_t size) override {
    text.append(static_cast<const char*>(data), size);
  }
};

}  // namespace peerproof

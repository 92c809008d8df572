// Python and conda environments that hold a copy of some library.
#pragma once

#include "tests/support/testing.hpp"

namespace peerproof::test {

inline const Words no_environment{"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PATH=/nonexistent"};
inline const std::string site_packages = "/lib/python3.12/site-packages/";

class Environments : public Scratch {
 public:
  explicit Environments(std::filesystem::path library) : library_(std::move(library)) {}

  // Returns the copy's path.
  [[nodiscard]] std::string put(const std::string& name) const {
    return file(name, read_file(library_));
  }

  [[nodiscard]] std::string venv(const std::string& name, const std::string& settings = "") const {
    write_file(*this / (name + "/pyvenv.cfg"), settings);
    write_file(*this / (name + "/bin/python3"), "");
    return *this / name;
  }

  [[nodiscard]] std::string conda(const std::string& name) const {
    write_file(*this / (name + "/conda-meta/history"), "");
    return *this / name;
  }

 private:
  std::filesystem::path library_;
};

}  // namespace peerproof::test

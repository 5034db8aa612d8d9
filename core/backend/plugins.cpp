#include "core/backend/plugins.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "core/runtime/environment.h"

namespace offload::backend {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Where this code's own shared library is, or lib/ beside the folder of its program.
fs::path library_folder() {
  Dl_info self{};
  const bool is_library =
      dladdr(reinterpret_cast<void*>(&library_folder), &self) != 0 && std::string_view(self.dli_fname).ends_with(".so");
  std::error_code ignored;
  const fs::path file = fs::canonical(is_library ? self.dli_fname : "/proc/self/exe", ignored);
  return is_library ? file.parent_path() : file.parent_path().parent_path() / "lib";
}

std::string variable_for(std::string_view name) {
  std::string variable = fmt::format("OFFLOAD_{}_PLUGIN", name);
  std::ranges::transform(variable, variable.begin(), [](char c) { return static_cast<char>(std::toupper(c)); });
  return variable;
}

fs::path plugin_path(std::string_view name) {
  const char* named = std::getenv(variable_for(name).c_str());
  return named && *named ? fs::path(named) : library_folder() / fmt::format("pjrt_{}_plugin.so", name);
}

std::string first_word(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

// Google's vendor number is also on its virtual network cards and disks, which have a class of their own.
bool has_tpu() {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator("/sys/bus/pci/devices", ignored), [](const fs::path& device) {
    const std::string kind = first_word(device / "class");
    return first_word(device / "vendor") == "0x1ae0" && (kind.starts_with("0xff") || kind.starts_with("0x12"));
  });
}

// Unless told not to, libtpu asks a cloud's metadata server what it is running on, and waits for the answer. Only a
// machine with a TPU has one to give.
void keep_libtpu_offline() {
  if (has_tpu()) return;
  runtime::Variables imagined = {{"TPU_LOG_DIR", "disabled"},
                                 {"TPU_ACCELERATOR_TYPE", "v5litepod-4"},
                                 {"TPU_WORKER_HOSTNAMES", "localhost"},
                                 {"TPU_WORKER_ID", "0"},
                                 {"ALLOW_MULTIPLE_LIBTPU_LOAD", "1"}};
  std::erase_if(imagined, [](const auto& entry) { return runtime::variable(entry.first).has_value(); });
  imagined["TPU_SKIP_MDS_QUERY"] = "1";
  runtime::set_variables(imagined);
}

}  // namespace

bool has_hardware(std::string_view name) {
  if (name == "cuda") return is_there("/dev/nvidiactl") || is_there("/usr/lib/wsl/lib/libcuda.so.1");
  return name != "tpu" || has_tpu();
}

bool has_plugin(std::string_view name) { return is_there(plugin_path(name)); }

bool is_known_plugin(std::string_view name) { return name == "cpu" || name == "cuda" || name == "tpu"; }

std::shared_ptr<runtime::Plugin> load_plugin(const std::string& name) {
  const fs::path path = is_known_plugin(name) ? plugin_path(name) : fs::path(name);
  if (is_known_plugin(name) && !is_there(path)) {
    throw runtime::Error(
        fmt::format("the {} plugin is not installed: there is no {}. Run `make{}` in Offload's folder, "
                    "or set {} to a PJRT plugin.",
                    name, path.string(), name == "cpu" ? "" : " " + name, variable_for(name)));
  }
  if (!is_there(path)) {
    throw runtime::Error(
        fmt::format(R"(there is no device "{}": name "cpu", "cuda", "tpu" or the file of a PJRT plugin)", name));
  }
  // A plugin that the user names may be libtpu too.
  if (name != "cpu" && name != "cuda") keep_libtpu_offline();
  return runtime::Plugin::load({&path, 1});
}

}  // namespace offload::backend

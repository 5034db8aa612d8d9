#include "core/cli/given.h"

#include <fmt/format.h>

#include <charconv>

#include "core/formats/npy.h"
#include "core/formats/safetensors.h"

namespace offload::cli {
namespace {

using formats::DType;
using formats::Error;

template <class T>
std::optional<std::string> parse_as(std::string_view text) {
  T value{};
  const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
  return status == std::errc() && end == text.end() ? std::optional(formats::bytes_of(value)) : std::nullopt;
}

// The bytes of a number, if the text is one of that type.
std::optional<std::string> parse_number(std::string_view text, DType dtype) {
  using enum DType;
  if (dtype == kBool)
    return text == "true" || text == "false" ? std::optional(formats::bytes_of(text == "true")) : std::nullopt;
  if (dtype == kF32) return parse_as<float>(text);
  if (dtype == kF64) return parse_as<double>(text);
  if (is_inexact(dtype)) return std::nullopt;
  constexpr std::array kIntegers = {parse_as<int8_t>,  parse_as<int16_t>,  parse_as<int32_t>,  parse_as<int64_t>,
                                    parse_as<uint8_t>, parse_as<uint16_t>, parse_as<uint32_t>, parse_as<uint64_t>};
  return kIntegers.at(static_cast<size_t>(dtype) - static_cast<size_t>(kI8))(text);
}

bool is_there(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

void give_npy(saved::Binding& binding, const std::string& name, const std::string& path) {
  const formats::Tensor tensor = formats::read_npy(path);
  formats::in_file(path, [&] { binding.give(name, tensor); });
}

void give_named(saved::Binding& binding, const std::string& name, const std::string& value) {
  const saved::Slice& slice = binding.port(name).slice;
  if (const auto number = parse_number(value, slice.dtype)) {
    return binding.give(name, {slice.dtype, {}, {}, formats::copy_of(*number)});
  }
  if (!slice.dims.empty() || value.ends_with(".npy") || is_there(value)) return give_npy(binding, name, value);
  const bool is_typed = !is_inexact(slice.dtype) || slice.dtype == DType::kF32 || slice.dtype == DType::kF64;
  throw Error(fmt::format("{} must be a .npy file with one {}{}, but is {:?}", name, info(slice.dtype).name,
                          is_typed ? " or such a number" : "", value));
}

}  // namespace

saved::Contents given_inputs(const saved::Program& program, const Options& options) {
  saved::Binding binding(program);
  std::vector<std::string> unnamed;
  for (const std::string& word : options.inputs) {
    if (const size_t equals = word.find('='); equals != std::string::npos && !is_there(word)) {
      give_named(binding, word.substr(0, equals), word.substr(equals + 1));
    } else if (word.ends_with(".safetensors")) {
      formats::Safetensors file = formats::read_safetensors(word);
      formats::in_file(word, [&] {
        for (auto& [name, tensor] : file.tensors) binding.give(name, std::move(tensor));
      });
    } else {
      unnamed.push_back(word);
    }
  }
  const std::vector<std::string> names = binding.remaining(unnamed.size());
  for (size_t i = 0; i < unnamed.size(); ++i) give_named(binding, names[i], unnamed[i]);
  return binding.all(options.seed);
}

const backend::Device& given_device(const Options& options) {
  return options.device.empty() ? backend::Device::best() : backend::Device::open(options.device);
}

}  // namespace offload::cli

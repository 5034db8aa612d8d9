#include "core/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace offload::formats {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;  // NumPy's own limit

struct Header {
  std::optional<std::string_view> descr;
  std::optional<bool> is_fortran;
  std::optional<Dims> shape;
};

// The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header run() && {
    Header header;
    list("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw Error("it holds a structured array; save each field as an array of its own");
        header.descr = string();
      } else if (key == "fortran_order") {
        header.is_fortran = accept("True");
        if (!*header.is_fortran) expect("False");
      } else if (key == "shape") {
        header.shape.emplace();
        list("(", ")", [&] { header.shape->push_back(integer()); });
      } else {
        fail("'descr', 'fortran_order' or 'shape'");
      }
    });
    if (!header.descr || !header.is_fortran || !header.shape) fail("'descr', 'fortran_order' and 'shape'");
    return header;
  }

 private:
  void list(std::string_view open, std::string_view close, const auto& item) {
    expect(open);
    for (size_t count = 0; !accept(close); ++count) {
      if (count == kMaxRank) throw Error(fmt::format("it has more than {} dimensions", kMaxRank));
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : (expect("'"), '\'');
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect({&quote, 1});
    return text;
  }

  int64_t integer() {
    int64_t value = 0;
    const auto [end, status] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (status != std::errc()) fail("a size");
    rest_ = {end, rest_.end()};
    accept("L");  // as Python 2 wrote them
    return value;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(fmt::format("its header is damaged: expected {} at {:?}", expected, rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

Bytes swap_bytes(const Tensor& tensor) {
  const size_t unit = info(tensor.dtype).size / (is_complex(tensor.dtype) ? 2 : 1);
  Block swapped(tensor.bytes.size());
  for (size_t at = 0; at < tensor.bytes.size(); at += unit) {
    std::ranges::reverse_copy(tensor.bytes.view.substr(at, unit), swapped.data() + at);
  }
  return std::move(swapped).finish();
}

}  // namespace

Tensor parse_npy(const Bytes& file) {
  if (file.view.starts_with("PK")) throw Error("it is a zip archive, such as `numpy.savez` writes; use `numpy.save`");
  if (!file.view.starts_with(kMagic)) throw Error("it is not a .npy file");
  const int version = load<uint8_t>(file.slice(kMagic.size(), 2).data());
  if (version < 1 || version > 3) throw Error(fmt::format("it has version {} of the .npy format, not 1 to 3", version));
  const Bytes length = file.slice(kMagic.size() + 2, version == 1 ? 2 : 4);
  const size_t start = kMagic.size() + 2 + length.size();
  const Bytes text = file.slice(start, version == 1 ? load<uint16_t>(length.data()) : load<uint32_t>(length.data()));
  const Header header = HeaderParser(text.view).run();

  const std::string_view descr = *header.descr;
  const auto dtype = find_dtype(&DTypeInfo::numpy, descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0));
  if (!dtype) throw Error(fmt::format("its elements are of type {:?}, which is not a number that Offload has", descr));
  const size_t offset = start + text.size();
  Tensor tensor{*dtype, *header.shape, *header.is_fortran ? Order::kColumnMajor : Order::kRowMajor,
                file.slice(offset, byte_count(*header.shape, info(*dtype).size))};
  if (const size_t extra = file.size() - offset - tensor.bytes.size(); extra > 0) {
    throw Error(fmt::format("{} bytes follow its {}", extra, describe(tensor.dtype, tensor.dims)));
  }
  if (descr.starts_with('>')) tensor.bytes = swap_bytes(tensor);
  return tensor;
}

Tensor read_npy(const std::filesystem::path& path) {
  const Bytes file = read_file(path);
  return in_file(path, [&] { return parse_npy(file); });
}

void write_npy(AtomicFile& file, const Tensor& tensor) {
  const DTypeInfo& type = info(tensor.dtype);
  if (type.numpy.empty()) throw Error(fmt::format("a .npy file cannot hold {}; use a .safetensors file", type.name));
  if (tensor.dims.size() > kMaxRank) throw Error(fmt::format("a .npy file has at most {} dimensions", kMaxRank));
  const bool is_fortran = tensor.order == Order::kColumnMajor && tensor.dims.size() > 1;
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", type.size == 1 ? '|' : '<', type.numpy,
                  is_fortran ? "True" : "False", fmt::join(tensor.dims, ", "), tensor.dims.size() == 1 ? "," : "");
  const std::string start = std::string(kMagic) + bytes_of<uint16_t>(1);
  header.append(Block::kAlignment - 1 - (start.size() + 2 + header.size()) % Block::kAlignment, ' ') += '\n';
  file.write(start + bytes_of(static_cast<uint16_t>(header.size())) + header);
  file.write(tensor.bytes.view);
}

}  // namespace offload::formats

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <limits>

#include "core/formats/json.h"
#include "core/formats/npy.h"
#include "core/formats/safetensors.h"
#include "test/core/formats/support.h"

namespace offload::formats {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

// With no slack after them, so that a sanitizer sees a read past the end.
Bytes exactly(const std::string& text) {
  const auto copy = std::make_shared<std::vector<char>>(text.begin(), text.end());
  return {{copy->data(), copy->size()}, copy};
}

Bytes npy(const std::string& header, const std::string& data = "") {
  return exactly("\x93NUMPY\x01\0"s + bytes_of(static_cast<uint16_t>(header.size())) + header + data);
}

std::string safetensors(const std::string& header, const std::string& data = "") {
  return bytes_of<uint64_t>(header.size()) + header + data;
}

Safetensors parse_safetensors(const std::string& text) {
  const ScratchFolder folder;
  std::ofstream(folder / "file") << text;
  return read_safetensors(folder / "file");
}

Tensor counting(DType dtype, const Dims& dims, Order order) {
  std::string bytes(byte_count(dims, info(dtype).size), '\0');
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i % 251 % (dtype == DType::kBool ? 2 : 256));
  return {dtype, dims, order, exactly(bytes)};
}

// Element `number`, counted with the first index fastest, wherever the tensor's order puts it.
std::string_view element(const Tensor& tensor, int64_t number) {
  int64_t row_major = 0;
  int64_t rest = number;
  for (const int64_t extent : tensor.dims) {
    row_major = row_major * extent + rest % extent;
    rest /= extent;
  }
  const size_t size = info(tensor.dtype).size;
  return tensor.bytes.view.substr(static_cast<size_t>(tensor.order == Order::kRowMajor ? row_major : number) * size,
                                  size);
}

bool are_same(const Tensor& a, const Tensor& b) {
  bool same = a.dtype == b.dtype && a.dims == b.dims && a.bytes.size() == b.bytes.size();
  for (size_t i = 0; same && i < byte_count(a.dims, 1); ++i) {
    same = element(a, static_cast<int64_t>(i)) == element(b, static_cast<int64_t>(i));
  }
  return same;
}

TEST(Tensor, KeepsItsIndicesInAnotherOrderAndThroughFiles) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 90; ++trial) {
    Dims dims(random() % 5);
    for (int64_t& extent : dims) extent = static_cast<int64_t>(random() % (dims.size() == 2 ? 70 : 6));
    const Tensor tensor = counting(static_cast<DType>(trial % 15), dims, static_cast<Order>(random() % 2));
    SCOPED_TRACE(describe(tensor.dtype, dims));
    for (const Order order : {Order::kColumnMajor, Order::kRowMajor}) {
      EXPECT_EQ(in_order(tensor, order).order, order);
      EXPECT_TRUE(are_same(in_order(tensor, order), tensor));
    }
    const Safetensors back = parse_safetensors(written(
        [&](AtomicFile& file) { write_safetensors(file, {{{"θ", tensor}, {"b", tensor}}, {{"note", "\"é\""}}}); }));
    EXPECT_TRUE(are_same(back.tensors.at("θ"), tensor));
    EXPECT_THAT(back.metadata, testing::ElementsAre(testing::Pair("note", "\"é\"")));
    if (tensor.dtype == DType::kBF16) continue;
    EXPECT_TRUE(are_same(parse_npy(exactly(written([&](AtomicFile& file) { write_npy(file, tensor); }))), tensor));
  }
}

TEST(Tensor, ReadsNarrowFloats) {
  const Bytes bits = exactly(bytes_of<uint64_t>(0x7c00'0001'c100'3c00));
  EXPECT_EQ(real_at({DType::kF16, {4}, {}, bits}, 0), 1.0);
  EXPECT_EQ(real_at({DType::kF16, {4}, {}, bits}, 1), -2.5);
  EXPECT_EQ(real_at({DType::kF16, {4}, {}, bits}, 2), 0x1p-24);
  EXPECT_EQ(real_at({DType::kF16, {4}, {}, bits}, 3), std::numeric_limits<double>::infinity());
  EXPECT_EQ(real_at({DType::kBF16, {4}, {}, bits}, 1), -8.0);
}

TEST(Tensor, TakesAnyByteButZeroForTrue) {
  const Tensor odd{DType::kBool, {4}, {}, exactly("\0\1\2\xff"s)};
  const Tensor normal = with_normal_bools(odd);
  EXPECT_EQ(normal.bytes.view, "\0\1\1\1"s);
  EXPECT_EQ(with_normal_bools(normal).bytes.data(), normal.bytes.data());
  EXPECT_EQ(with_normal_bools({DType::kU8, {4}, {}, odd.bytes}).bytes.view, odd.bytes.view);
}

TEST(Npy, ReadsOtherWritersHeaders) {
  const Tensor swapped = parse_npy(npy(R"({"shape":(1L, 2L),"fortran_order":False,"descr":">i2"})", "\1\2\3\4"));
  EXPECT_EQ(swapped.dims, (Dims{1, 2}));
  EXPECT_EQ(real_at(swapped, 1), 0x0304);
  const std::string header = "{'descr': '|u1', 'fortran_order': True, 'shape': (), }\n";
  const std::string second = "\x93NUMPY\x02\0"s + bytes_of(static_cast<uint32_t>(header.size())) + header + "\7";
  EXPECT_EQ(real_at(parse_npy(exactly(second)), 0), 7);
}

TEST(Npy, NamesWhatIsWrong) {
  const auto with = [](const std::string& descr, const std::string& shape, const std::string& data) {
    return complaint(
        [&] { parse_npy(npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}", data)); });
  };
  EXPECT_THAT(with("'<f4'", "(2,)", "1234"), HasSubstr("truncated"));
  EXPECT_THAT(with("'<f4'", "()", "12345"), HasSubstr("1 bytes follow its Float32"));
  EXPECT_THAT(with("'<f4'", "(4294967296, 4294967296)", ""), HasSubstr("no array can have the size"));
  EXPECT_THAT(with("'<f4'", "(-1,)", ""), HasSubstr("no array can have the size"));
  EXPECT_THAT(with("'|O'", "()", ""), HasSubstr("\"|O\""));
  EXPECT_THAT(with("[('x', '<f4')]", "()", ""), HasSubstr("structured"));
  EXPECT_THAT(complaint([] { parse_npy(exactly("PK\3\4")); }), HasSubstr("savez"));
}

TEST(Safetensors, NamesWhatIsWrong) {
  const auto with = [](const std::string& second, const std::string& data) {
    const std::string header = R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},)" + second + "}";
    return complaint([&] { parse_safetensors(safetensors(header, data)); });
  };
  EXPECT_EQ(with(R"("b":{"dtype":"BF16","shape":[],"data_offsets":[2,4]})", "1234"), "no error");
  EXPECT_THAT(with(R"("b":{"dtype":"F16","shape":[],"data_offsets":[2,4]})", "123"), HasSubstr("truncated"));
  EXPECT_THAT(with(R"("b":{"dtype":"F16","shape":[],"data_offsets":[1,3]})", "123"), HasSubstr("overlap"));
  EXPECT_THAT(with(R"("b":{"dtype":"F16","shape":[],"data_offsets":[3,5]})", "12345"), HasSubstr("no tensor"));
  EXPECT_THAT(with(R"("b":{"dtype":"F16","shape":[9],"data_offsets":[2,4]})", "1234"), HasSubstr("18 bytes"));
  EXPECT_THAT(with(R"("b":{"dtype":"F4","shape":[2],"data_offsets":[2,3]})", "123"), HasSubstr("type \"F4\""));
  EXPECT_THAT(with(R"("b":{"dtype":"F4","shape":[2],"data_offsets":[3,2]})", "123"), HasSubstr("not a range"));
  EXPECT_THAT(with(R"("a":{"dtype":"U8","shape":[0],"data_offsets":[2,2]})", "12"), HasSubstr("twice"));
  EXPECT_THAT(with("\"b\":" + std::string(100000, '['), ""), HasSubstr("nests"));
}

void touch(const Tensor& tensor) {
  ASSERT_EQ(in_order(tensor, Order::kColumnMajor).bytes.size(), byte_count(tensor.dims, info(tensor.dtype).size));
}

TEST(Fuzz, Npy) {
  const std::string header = "{'descr': '>f4', 'fortran_order': False, 'shape': (2, 3, 1), }";
  const std::string data(24, 'x');
  fuzz(header, 2000, [&](const std::string& text) { touch(parse_npy(npy(text, data))); });
  fuzz(std::string(npy(header, data).view), 2000, [](const std::string& text) { touch(parse_npy(exactly(text))); });
}

TEST(Fuzz, Safetensors) {
  const std::string header = R"({"__metadata__":{"a":"1"},"x":{"dtype":"F16","shape":[2,3],"data_offsets":[0,12]},)"
                             R"("y":{"dtype":"I32","shape":[7],"data_offsets":[12,40]}})";
  const std::string data(40, 'x');
  const auto read = [](const std::string& file) {
    for (const auto& [name, tensor] : parse_safetensors(file).tensors) touch(tensor);
  };
  fuzz(header, 2000, [&](const std::string& text) { read(safetensors(text, data)); });
  fuzz(safetensors(header, data), 2000, read);
}

TEST(InputFile, NoticesThatTheFileHasChanged) {
  const ScratchFolder folder;
  std::ofstream(folder / "a") << "first";
  const InputFile file(folder / "a");
  const Bytes start = file.read(0, 2);
  std::ofstream(folder / "a") << "no";
  EXPECT_EQ(start.view, "fi");
  EXPECT_THAT(complaint([&] { file.read(0, 2); }), HasSubstr("it changed"));
  EXPECT_THAT(complaint([&] { file.read(3, 2); }), HasSubstr("it changed"));
}

TEST(AtomicFile, LeavesNothingOfAKilledWriter) {
  const ScratchFolder folder;
  std::ofstream(folder / "a") << "old";
  const auto write_and_die = [&] {
    AtomicFile file(folder / "a");
    file.write("new");
    file.flush();
    raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  const int unnamed = open((folder / "").c_str(), O_WRONLY | O_TMPFILE, 0600);
  EXPECT_EQ(folder.entries(), unnamed >= 0 ? 1 : 2);
  close(unnamed);
  EXPECT_EQ(read_file(folder / "a").view, "old");
}

TEST(AtomicFile, RemovesOnlyThePartsThatNobodyIsWriting) {
  const ScratchFolder folder;
  for (const char* name : {".offload-1-0.part", ".offload-2-0.part", "users.part"}) std::ofstream(folder / name) << "x";
  const int writer = open((folder / ".offload-2-0.part").c_str(), O_WRONLY);
  ASSERT_EQ(flock(writer, LOCK_EX), 0);
  AtomicFile(folder / "a").commit();
  close(writer);
  EXPECT_FALSE(std::filesystem::exists(folder / ".offload-1-0.part"));
  EXPECT_EQ(folder.entries(), 3);
}

TEST(AtomicFile, ChangesNothingUntilItIsCommitted) {
  const ScratchFolder folder;
  const auto write = [&](const std::string& name, const std::string& text, bool commits) {
    AtomicFile file(folder / name);
    file.write(text);
    if (commits) file.commit();
  };
  write("a", "old", true);
  write("a", "new", false);
  EXPECT_EQ(read_file(folder / "a").view, "old");
  EXPECT_EQ(folder.entries(), 1);

  std::filesystem::create_symlink(folder / "a", folder / "link");
  write("link", "new", true);
  EXPECT_EQ(read_file(folder / "a").view, "new");
  EXPECT_THAT(complaint([&] { write("none/a", "", true); }), HasSubstr("none/a: No such file"));
  EXPECT_THAT(complaint([&] { write("", "", true); }), HasSubstr("it is a folder"));
  EXPECT_THAT(complaint([&] { read_file(folder / ""); }), HasSubstr("it is a folder"));
}

}  // namespace
}  // namespace offload::formats

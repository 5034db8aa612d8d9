#include "core/runtime/buffer.h"

#include <array>
#include <thread>

#include "test/core/runtime/support.h"

namespace offload::runtime {
namespace {

using enum ElementType;

TEST(Shape, CountsBytes) {
  EXPECT_EQ((Shape{kF64, {}}).bytes(), 8);
  EXPECT_EQ((Shape{kF16, {2, 3}}).bytes(), 12);
  EXPECT_EQ((Shape{kPred, {4, 0}}).bytes(), 0);
  EXPECT_THAT([] { f32({2, -1}).bytes(); }, throws("f32[2,-1]"));
  EXPECT_THAT([] { f32({1L << 40, 1L << 40}).bytes(); }, throws("no array can have"));
}

TEST(Buffer, RoundTripsEveryElementType) {
  for (const ElementType element : {kPred, kS8, kS16, kS32, kS64, kF16, kBF16, kF32, kF64}) {
    const Shape shape{element, {2, 3}};
    std::vector<uint8_t> sent(shape.bytes()), received(shape.bytes());
    sent[1] = sent.back() = 1;
    const Buffer buffer = cpu().upload(sent.data(), shape);
    buffer.download(received.data());
    EXPECT_EQ(buffer.shape(), shape);
    EXPECT_EQ(received, sent) << to_string(shape);
  }
}

TEST(Buffer, UploadIsDoneWithTheDataOnReturn) {
  Floats data(1 << 22, 1);
  const Buffer buffer = upload(data);
  data.back() = 2;
  EXPECT_EQ(download(buffer).back(), 1);
}

// Writing to borrowed data breaks the contract, but it is the one way to see whether there was a copy.
TEST(Buffer, BorrowUsesAlignedDataInPlaceAndCopiesOtherDataAtOnce) {
  alignas(64) static std::array<float, 1 << 20> data{};
  const Buffer aligned = cpu().borrow(data.data(), f32({1 << 20}));
  const Buffer unaligned = cpu().borrow(data.data() + 1, f32({(1 << 20) - 1}));
  data.back() = 1;
  EXPECT_EQ(download(aligned).back(), 1);
  EXPECT_EQ(download(unaligned).back(), 0);
}

TEST(Buffer, NullIsDataOnlyForAnEmptyShape) {
  cpu().upload(nullptr, f32({3, 0})).download(nullptr);
  cpu().borrow(nullptr, f32({0})).download(nullptr);
  EXPECT_THAT([] { cpu().borrow(nullptr, f32({1})); }, throws("null pointer"));
  EXPECT_THAT([] { upload({1}).download(nullptr); }, throws("null pointer"));
}

TEST(Buffer, OutlivesItsClientAndDiesOnAnyThread) {
  const float one = 1, two = 2;
  Buffer buffer = Client::create(load_plugin())->upload(&one, f32({}));
  buffer = Client::create(load_plugin())->upload(&two, f32({}));
  std::jthread([last = std::move(buffer)] { EXPECT_EQ(download(last), Floats{2}); }).join();
}

}  // namespace
}  // namespace offload::runtime

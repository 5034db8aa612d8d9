#include "core/kernels/support/scratch.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <new>

namespace offload::kernels {
namespace {

TEST(ScratchTest, IsReusedByLaterCalls) {
  const float* first = Scratch(1 << 20).data();
  for (std::size_t floats = 0; floats < 10000; ++floats) {
    ASSERT_EQ(Scratch(floats).data(), first);
  }
}

TEST(ScratchTest, IsNotSharedBetweenLiveLeases) {
  const Scratch first(100);
  const Scratch second(100);
  EXPECT_NE(first.data(), second.data());
}

TEST(ScratchTest, ReportsWhatCannotBeAllocated) {
  EXPECT_THROW(Scratch{SIZE_MAX}, std::bad_alloc);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Their allocators abort in place of throwing.
  EXPECT_THROW(Scratch{std::size_t{1} << 58}, std::bad_alloc);
#endif
  EXPECT_NE(Scratch(1).data(), nullptr);
}

}  // namespace
}  // namespace offload::kernels

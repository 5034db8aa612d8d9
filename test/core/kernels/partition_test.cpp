#include "core/kernels/support/partition.h"

#include <gtest/gtest.h>

namespace offload::kernels {
namespace {

TEST(PartitionTest, CoversTheRangeWithEvenParts) {
  for (std::size_t size = 0; size < 40; ++size) {
    for (std::size_t limit = 1; limit < 14; ++limit) {
      const auto partition = Partition::at_most({5, 5 + size}, limit);
      ASSERT_EQ(partition.parts(), ceil_div(size, limit));
      ASSERT_LE(partition.largest(), limit);
      std::size_t next = 5;
      for (std::size_t part = 0; part < partition.parts(); ++part) {
        ASSERT_EQ(partition[part].begin, next);
        ASSERT_LE(partition.largest() - partition[part].size(), 1U);
        for (; next < partition[part].end; ++next) {
          ASSERT_EQ(partition.part_of(next), part);
        }
      }
      ASSERT_EQ(next, 5 + size);
    }
  }
}

TEST(PartitionTest, HasNoEmptyParts) { EXPECT_EQ(Partition({0, 3}, 8).parts(), 3U); }

TEST(PieceTest, IsClippedToTheTotal) {
  EXPECT_EQ(piece(1, 4, 6).size(), 2U);
  EXPECT_TRUE(piece(2, 4, 6).empty());
}

}  // namespace
}  // namespace offload::kernels

#include "core/eval/context.h"

namespace offload::eval {

Attempt::Attempt(Context& cx)
    : cx_(cx),
      heap_(cx.heap),
      guard_(cx.guard),
      alive_(cx.alive),
      assumed_(cx.assumed),
      thrown_(cx.thrown.size()),
      lanes_(cx.lanes.size()),
      depth_(cx.builder.depth()) {
  if (lanes_ > 0) lane_writes_ = cx.lanes.back()->writes;
}

Attempt::~Attempt() {
  if (kept_) return;
  heap_.restore();
  cx_.guard = guard_;
  cx_.alive = alive_;
  cx_.assumed = assumed_;
  cx_.thrown.resize(thrown_);
  cx_.lanes.resize(lanes_);
  if (lanes_ > 0) cx_.lanes.back()->writes = std::move(lane_writes_);
  cx_.unrollable.resize(static_cast<size_t>(depth_));
  while (cx_.builder.depth() > depth_) cx_.builder.abandon();
}

Alternatives Attempt::take_thrown() {
  Alternatives taken(cx_.thrown.begin() + static_cast<ptrdiff_t>(thrown_), cx_.thrown.end());
  cx_.thrown.resize(thrown_);
  return taken;
}

void refuse(const Context& cx, std::string construct, std::string hint, ir::Values suspects) {
  const ir::Values branches = cx.conditions.support(cx.guard);
  suspects.insert(suspects.end(), branches.begin(), branches.end());
  throw Refusal{std::move(construct), std::move(hint), cx.stack, std::move(suspects)};
}

}  // namespace offload::eval

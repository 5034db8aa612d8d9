// The base of a pass: copies a graph op by op through a Builder, so the copy is simplified too.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/builder.h"

namespace offload::ir {

class Rewriter {
 public:
  explicit Rewriter(const Graph& source) : source_(source), copies_(source.value_count()) {}
  virtual ~Rewriter() = default;

  Graph run() &&;

 protected:
  // Called for each op of the source in order, bodies included. It must bind every result that a later op looks up.
  virtual void rewrite(const Op& op) { copy(op); }

  void copy(const Op& op);
  void rewrite_ops(const Region& region);

  // What stands for a value of the source in the new graph.
  ValueId lookup(ValueId old) const;
  Values lookup(const Values& old) const;
  void bind(ValueId old, ValueId replacement) { copies_[index(old)] = replacement; }
  void bind(const Values& old, const Values& replacements);

  const Graph& source() const { return source_; }
  Builder& builder() { return builder_; }

 private:
  const Graph& source_;
  Builder builder_;
  std::vector<std::optional<ValueId>> copies_;
};

}  // namespace offload::ir

// Finding which ops one call of a kernel can compute, and making that call. Shapes are the IR's, in Julia's order.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/analysis/uses.h"
#include "core/ir/rewriter.h"
#include "core/kernels/common/options.h"
#include "core/kernels/descriptor/idioms.h"

namespace offload::kernels {

using OpSet = std::unordered_set<const ir::Op*>;

// An op, its *head*, and a chain of later ones. Each `absorb` adds what comes next, if that is of its kind and nothing
// else needs the value before it.
class Fusion {
 public:
  struct Mask {
    Activation activation = Activation::kNone;
    std::optional<ir::ValueId> tested = std::nullopt;
  };

  // It leaves alone the ops that are `taken` by other fusions.
  Fusion(const ir::Graph& graph, const analysis::Uses& uses, const OpSet& taken, const ir::Op& head)
      : graph_(graph), uses_(uses), taken_(taken), ops_{&head}, type_(graph.type(head.result())) {}

  const ir::Graph& graph() const { return graph_; }
  const analysis::Uses& uses() const { return uses_; }
  const std::vector<const ir::Op*>& ops() const { return ops_; }
  const ir::Op& head() const { return *ops_.front(); }
  const ir::Type& operand_type(size_t i) const { return graph_.type(head().operands[i]); }
  ir::ValueId result() const { return ops_.back()->result(); }
  // Of the kernel's result. The last op may have the same elements in another shape.
  const ir::Type& type() const { return type_; }
  // Whether the head's arrays all have Float32 elements, and at least one.
  bool is_of_floats() const;

  // Returns the vector that is added along a dimension.
  std::optional<ir::ValueId> absorb_bias(int64_t dim);
  // Returns an array of the result's size that is added, as in a residual connection.
  std::optional<ir::ValueId> absorb_addend();
  Activation absorb_rectifier();
  // The derivative of a rectifier.
  Mask absorb_mask();
  // A MaskUnused of the images, by that cotangent.
  bool absorb_unused_images(ir::ValueId cotangent);
  Pooling absorb_pooling();

 private:
  struct Addition {
    const ir::Op* op;
    ir::ValueId other;
  };

  void absorb_reshape();
  std::optional<Addition> next_addition() const;
  std::vector<const ir::Op*> floor_on(ir::ValueId x) const;

  const ir::Graph& graph_;
  const analysis::Uses& uses_;
  const OpSet& taken_;
  std::vector<const ir::Op*> ops_;
  ir::Type type_;
};

// Those of a custom call.
struct Attributes {
  ir::CustomCall::Options options;

  Attributes& set(std::string_view name, auto value) {
    options.emplace_back(name, static_cast<int64_t>(value));
    return *this;
  }
  // "pad_top" and "pad_left" are the low ends.
  Attributes& padding(const ir::Window& window);
  // The padding, strides and dilations.
  Attributes& window(const ir::Window& window);
};

// Where a fusion's last op was, in the new graph.
struct CallSite {
  ir::Builder& b;
  const ir::Copier& copies;
  const ir::While* loop;  // the innermost around it, if any

  ir::ValueId operator[](ir::ValueId old) const { return copies.lookup(old); }
  ir::ValueId call(std::string_view target, const Attributes& attributes, const ir::Type& result,
                   ir::Values operands) const {
    return b.add(ir::CustomCall{std::string(target), attributes.options, {result}}, std::move(operands));
  }
};

// Gives the elements of a fusion's result. It is empty if the kernel does not suit.
using Replacement = std::function<ir::ValueId(const CallSite&)>;

}  // namespace offload::kernels

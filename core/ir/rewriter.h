// Copying a graph op by op through a Builder, so that the copy is simplified too. A pass overrides `rewrite`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/ir/builder.h"

namespace offload::ir {

// Copies into a builder that is someone else's.
class Copier {
 public:
  Copier(const Graph& source, Builder& builder) : source_(source), builder_(builder), copies_(source.value_count()) {}
  Copier(const Copier&) = delete;
  Copier& operator=(const Copier&) = delete;
  virtual ~Copier() = default;

  // Rewrites a region of the source in line, with `arguments` for its parameters, and returns what it yields.
  Values apply(const Region& region, const Values& arguments);

  void copy(const Op& op);
  // Opens a body like that of an op, and binds its parameters.
  void open_body(const Op& op);
  void rewrite_ops(const Region& region);

  // What stands for a value of the source in the new graph.
  ValueId lookup(ValueId old) const;
  Values lookup(const Values& old) const;
  bool is_bound(ValueId old) const { return copies_[index(old)].has_value(); }
  void bind(ValueId old, ValueId replacement) { copies_[index(old)] = replacement; }
  void bind(const Values& old, const Values& replacements);

 protected:
  // Called for each op of the source in order, bodies included. It must bind every result that a later op looks up.
  virtual void rewrite(const Op& op) { copy(op); }

  const Graph& source() const { return source_; }
  Builder& builder() { return builder_; }

 private:
  const Graph& source_;
  Builder& builder_;
  std::vector<std::optional<ValueId>> copies_;
};

// A base class, so that the builder is constructed before the Copier that refers to it.
struct OwnBuilder {
  Builder own_builder;
};

// Makes a new graph with the source's parameters and results.
class Rewriter : private OwnBuilder, protected Copier {
 public:
  explicit Rewriter(const Graph& source) : Copier(source, own_builder) {}

  Graph run() &&;
};

// Adds a graph's ops to a builder, with `arguments` for its parameters, and returns its results.
Values inline_graph(Builder& b, const Graph& graph, const Values& arguments);

}  // namespace offload::ir

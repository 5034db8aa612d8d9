#include "core/julia/loaded/loaded_program.h"

#include <utility>

#include "core/driver/driver.h"
#include "core/julia/exports.h"
#include "core/saved/computation.h"

namespace offload::julia {
namespace {

using signature::Input;

// This process may not have the types that the program was compiled for, so others may stand in for them.
class LenientCaller : public Caller {
 public:
  LenientCaller(Roots& roots, std::span<const Input> inputs, std::span<const Pattern> patterns,
                std::span<const Object> call)
      : Caller(roots, inputs, call), patterns_(patterns) {}

 private:
  // A NamedTuple may have a struct's fields in any order, and leave out those whose values the program knows.
  Bound fetch(size_t i, const Bound& parent) override {
    const Input& field = input(i);
    if (field.source != Input::Source::kField || !field.name) return Caller::fetch(i, parent);
    const int index = jl_field_index(datatype(type_of(parent.object)), reinterpret_cast<jl_sym_t*>(field.name), 0);
    if (index >= 0) return unwrapped(roots().field(parent.object, static_cast<size_t>(index)), parent);
    return {field.check == Input::Check::kIdentical ? field.expected : nullptr};
  }

  Outcome compare_type(size_t i, Object object) override {
    const Input& typed = input(i).source == Input::Source::kStorage ? input(input(i).parent) : input(i);
    return type_of(object) == typed.expected ? std::nullopt
                                             : ask(callbacks().compare_saved_type, i, object, role_of(i));
  }

  Outcome compare_value(size_t i, Object object) override {
    if (jl_egal(raw(object), raw(input(i).expected))) return std::nullopt;
    return ask(callbacks().compare_saved_value, i, object, input(i).expected);
  }

  Object role_of(size_t i) const { return handle(jl_symbol(patterns_[i].role)); }

  Outcome ask(Object function, size_t i, Object object, Object detail) {
    const Object answer = roots().call(function, {object, patterns_[i].type, detail});
    if (answer == nothing()) return std::nullopt;
    return {{text_of(roots().field(answer, 0)), text_of(roots().field(answer, 1))}};
  }

  std::span<const Pattern> patterns_;
};

}  // namespace

void LoadedProgram::start(Roots& roots, const Resolved& resolved, saved::Contents held, const backend::Device& device) {
  held_ = std::move(held);
  NodeSignature converted = signature_of(roots, file_, held_, resolved);
  patterns_ = std::move(converted.patterns);
  signature_ = std::move(converted.signature);

  const CollectorFree scope;
  if (std::optional<ir::Graph> graph = graph_of(file_, device)) {
    driver::Translation translation =
        driver::translate({*std::move(graph), std::move(signature_)}, device, saved::options_of(file_));
    signature_ = std::move(translation.arrays.signature);
    executable_.emplace(device, translation.module);
  } else {
    check_results(file_, executable_.emplace(device, stored_module(file_, device)));
  }
  for (const size_t input : signature_.parameters) {
    const backend::Layout& layout = executable_->parameters()[resident_.size()];
    const std::optional<saved::Bytes>& bytes = converted.held[input];
    resident_.push_back(bytes ? std::make_shared<backend::Array>(backend::Array::borrow(device, layout, bytes->data()))
                              : nullptr);
  }
  count(Counter::kCompilations);
}

Object LoadedProgram::run(Roots& roots, std::span<const Object> call) const {
  LenientCaller caller(roots, signature_.inputs, patterns_, call);
  int64_t printed = 0;
  return julia::run(roots, {executable_.value(), signature_, resident_}, caller, Purpose::kCall, printed);
}

}  // namespace offload::julia

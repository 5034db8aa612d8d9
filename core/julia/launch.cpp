#include "core/julia/launch.h"

#include <algorithm>

#include "core/backend/write_back.h"
#include "core/julia/device.h"

namespace offload::julia {
namespace {

// In bytes. A call that lends the device a host array has to wait for the end, which costs more than a small copy.
constexpr size_t kSmallestBorrowed = 4096;

// The new contents of a stand-in, from a program that was compiled to patch an array of the host's.
backend::Array patched(backend::Update update, std::span<const backend::Array> results) {
  const SharedArray old = find_array(update.destination);
  formats::Block elements(old->shape().bytes());
  old->download(update.destination = elements.data());
  backend::write_back(update, results);
  return backend::Array::upload(old->device(), old->layout(), elements.data());
}

// Only its constructor touches Julia.
class Launch {
 public:
  Launch(const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose)
      : executable_(program.executable),
        signature_(program.signature),
        held_(program.held),
        purpose_(purpose),
        addresses_(inputs.size()) {
    for (const size_t input : signature_.parameters) {
      const Object object = inputs[input].object;
      addresses_[input] = is_array(input) ? elements_of(object).data : static_cast<void*>(object);
      if (is_array(input)) uses_.push_back({addresses_[input], false});
    }
    for (const signature::Mutable& object : signature_.mutables) {
      if (!object.input || object.data.empty() || purpose == Purpose::kTrial) continue;
      const auto [data, length, bytes] = elements_of(inputs[*object.input].object);
      targets_.push_back(
          {*object.input, {&object.footprint, object.data[0].result, static_cast<size_t>(length), data}});
      uses_.push_back({data, true});
    }
  }

  // It may be called again if it throws.
  std::vector<backend::Array> start() {
    const ArrayLocks locks(uses_);
    for (Target& target : targets_) prepare(target);
    std::vector<SharedArray> arrays(signature_.parameters.size());
    std::vector<const backend::Array*> arguments(arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) arguments[i] = (arrays[i] = argument(i)).get();
    std::vector<backend::Array> results = executable_.run(arguments, /*may_reuse=*/purpose_ != Purpose::kTrial);
    count(Counter::kExecutions);
    if (!signature_.effects.empty()) {  // The log is complete only then.
      for (const backend::Array& result : results) result.tile(0).await();
    }
    for (const auto& [input, update, is_resident, original] : targets_) {
      if (!is_resident) continue;
      const bool is_whole = update.footprint->patches.empty();
      replace_array(update.destination, is_whole ? std::move(results[update.result]) : patched(update, results));
    }
    return results;
  }

  bool has_updated_device() const { return std::ranges::any_of(targets_, &Target::is_resident); }

  void update_host(std::span<const backend::Array> results) const {
    for (const auto& [input, update, is_resident, original] : targets_) {
      if (is_resident) continue;
      count(Counter::kBytesToHost, results[update.result].shape().bytes());
      for (const size_t patch : update.footprint->patches) count(Counter::kBytesToHost, results[patch].shape().bytes());
      const CollectorFree scope;
      backend::write_back(update, results);
    }
  }

 private:
  // An array that the call writes.
  struct Target {
    size_t input = 0;
    backend::Update update;
    bool is_resident = false;
    formats::Bytes original = {};
  };

  bool is_array(size_t input) const { return signature_.inputs[input].check == signature::Input::Check::kStorage; }

  void prepare(Target& target) {
    backend::Update& update = target.update;
    target.is_resident = find_array(update.destination) != nullptr;
    if (target.is_resident || !update.footprint->needs_original()) return;
    const size_t bytes = executable_.results()[update.result].shape.bytes();
    target.original = backend::copy_original(*update.footprint, {update.destination, bytes});
    addresses_[target.input] = update.original = target.original.data();
  }

  SharedArray argument(size_t parameter) const {
    if (!held_.empty() && held_[parameter]) return held_[parameter];
    const size_t input = signature_.parameters[parameter];
    const backend::Layout& layout = executable_.parameters()[parameter];
    const backend::Device& device = executable_.device();
    SharedArray array = is_array(input) ? find_array(addresses_[input]) : nullptr;
    if (!array) {
      const bool may_borrow = layout.shape.bytes() >= kSmallestBorrowed;
      return std::make_shared<backend::Array>(to_device(device, layout, addresses_[input], may_borrow));
    }
    if (array->device() != device) {
      throw Mismatch::of(Mismatch::Kind::kPlacement, input, {"on " + array->device().name(), device.name()});
    }
    if (array->layout() != layout) {
      throw Mismatch{Mismatch::Kind::kPlacement, input, "is sharded otherwise than the program was compiled for"};
    }
    return array;
  }

  const backend::Executable& executable_;
  const signature::Signature& signature_;
  std::span<const SharedArray> held_;
  Purpose purpose_;
  std::vector<const void*> addresses_;  // by input
  std::vector<ArrayLocks::Use> uses_;
  std::vector<Target> targets_;
};

// Whether a run ended by throwing a constant of that type.
bool ends_with(Object type, const signature::Recipe& outcome, std::span<const backend::Array> results) {
  using Kind = signature::Recipe::Kind;
  bool is_thrown = false;
  const signature::Recipe* recipe = &outcome;
  while (recipe->kind == Kind::kChoice || recipe->kind == Kind::kThrow) {
    int64_t part = 0;
    if (recipe->kind == Kind::kChoice) to_host(results[recipe->index], &part);
    is_thrown |= recipe->kind == Kind::kThrow;
    recipe = &recipe->parts.at(static_cast<size_t>(part));
    if (!is_thrown && recipe->kind != Kind::kThrow) return false;
  }
  return is_thrown && recipe->kind == Kind::kConstant && type_of(recipe->object) == type;
}

}  // namespace

std::optional<std::vector<backend::Array>> launch(const Runnable& program, const std::vector<Bound>& inputs,
                                                  Purpose purpose) {
  const signature::Signature& signature = program.signature;
  Launch run(program, inputs, purpose);
  std::vector<backend::Array> results = with_room([&] { return run.start(); });
  if (signature.gives_up && !run.has_updated_device() && ends_with(signature.gives_up, signature.outcome, results)) {
    return std::nullopt;
  }
  run.update_host(results);
  return results;
}

}  // namespace offload::julia

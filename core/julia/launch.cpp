#include "core/julia/launch.h"

#include <algorithm>
#include <cstring>
#include <map>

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

// The GaveUp that a run ended by throwing, or null.
Object find_gave_up(const signature::Signature& signature, std::span<const backend::Array> results) {
  using Kind = signature::Recipe::Kind;
  bool is_thrown = false;
  const signature::Recipe* recipe = &signature.outcome;
  while (signature.gives_up && (recipe->kind == Kind::kChoice || recipe->kind == Kind::kThrow)) {
    int64_t part = 0;
    if (recipe->kind == Kind::kChoice) results[recipe->index].download(&part);
    is_thrown |= recipe->kind == Kind::kThrow;
    recipe = &recipe->parts.at(static_cast<size_t>(part));
    if (!is_thrown && recipe->kind != Kind::kThrow) return nullptr;
  }
  const bool is_found = is_thrown && recipe->kind == Kind::kConstant && type_of(recipe->object) == signature.gives_up;
  return is_found ? recipe->object : nullptr;
}

// The elements of an array whose size varies, wherever they are, and then zeros.
formats::Bytes with_padding(const Elements& elements, size_t bytes) {
  formats::Block padded(bytes);
  if (const SharedArray resident = find_array(elements.data)) {
    to_host(*resident, padded.data());
  } else {
    std::copy_n(elements.data, elements.bytes, padded.data());
  }
  return std::move(padded).finish();
}

// Only its constructor touches Julia.
class Launch {
 public:
  Launch(const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose)
      : executable_(program.executable),
        signature_(program.signature),
        held_(program.held),
        purpose_(purpose),
        // Ctrl-C goes to Julia's first thread.
        is_interruptible_(executable_.may_run_long() && jl_threadid() == 0),
        addresses_(inputs.size()) {
    for (const size_t input : signature_.parameters) {
      const Object object = inputs[input].object;
      addresses_[input] = is_array(input) ? elements_of(object).data : static_cast<void*>(object);
      if (is_array(input)) uses_.push_back({addresses_[input], false});
      const signature::Input& own = signature_.inputs[input];
      if (own.source == signature::Input::Source::kExtent) addresses_[input] = &size_of(object)[own.index];
      if (own.is_padded) padded_[input].first = elements_of(object);
    }
    for (const signature::Mutable& object : signature_.mutables) {
      if (!object.input || object.data.empty() || purpose == Purpose::kTrial) continue;
      const auto [data, length, bytes] = elements_of(inputs[*object.input].object);
      targets_.push_back(
          {*object.input, {&object.footprint, object.data[0].result, static_cast<size_t>(length), data, bytes}});
      uses_.push_back({data, true});
    }
  }

  // It may be called again if it throws, though not to update an array twice.
  std::vector<backend::Array> start() {
    const ArrayLocks locks(uses_);
    if (has_lent()) throw runtime::OutOfMemory("there was not enough memory to finish updating the arrays");
    pad_arrays();
    for (Target& target : targets_) prepare(target);
    std::vector<SharedArray> arrays(signature_.parameters.size());
    std::vector<const backend::Array*> arguments(arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) arguments[i] = (arrays[i] = argument(i)).get();
    // Outgrowing its room is no rare case, so such a program keeps even the device's arrays until it has ended.
    const bool may_donate = purpose_ != Purpose::kTrial && !signature_.may_outgrow;
    std::vector<backend::Array> results = executable_.run(arguments, {may_donate, is_interruptible_});
    count(Counter::kExecutions);
    if (!signature_.effects.empty()) {  // The log is complete only then.
      for (const backend::Array& result : results) result.await();
    }
    if (!may_donate || std::ranges::none_of(targets_, &Target::is_resident))
      gave_up_ = find_gave_up(signature_, results);
    for (const auto& [input, update, is_resident, is_lent, original] : targets_) {
      if (!is_resident || gave_up_) continue;
      const bool is_whole = update.footprint->patches.empty();
      replace_array(update.destination, is_whole ? std::move(results[update.result]) : patched(update, results));
    }
    return results;
  }

  Object gave_up() const { return gave_up_; }

  void update_host(std::span<const backend::Array> results) const {
    for (const auto& [input, update, is_resident, is_lent, original] : targets_) {
      if (is_resident) continue;
      if (is_lent) {
        results[update.result].read(
            [&, &destination = update.destination, bytes = results[update.result].shape().bytes()](const char* fresh) {
              if (fresh != destination) std::memcpy(destination, fresh, bytes);
            });
        continue;
      }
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
    bool is_lent = false;  // the program writes to the array itself
    formats::Bytes original = {};
  };

  bool is_array(size_t input) const { return signature_.inputs[input].check == signature::Input::Check::kStorage; }

  bool has_lent() const { return std::ranges::any_of(targets_, &Target::is_lent); }

  // A run that may give up has to leave the arrays as they were.
  bool can_lend(const Target& target) const {
    const auto parameter =
        static_cast<size_t>(std::ranges::find(signature_.parameters, target.input) - signature_.parameters.begin());
    const signature::Footprint& footprint = *target.update.footprint;
    // An array that is replaced whole may hold anything meanwhile.
    const bool is_whole = footprint.kind == signature::Footprint::Kind::kAll;
    const bool is_exact = executable_.is_in_place(parameter) ? is_whole || footprint.needs_original()
                                                             : is_whole && executable_.reuses(parameter) &&
                                                                   !is_interruptible_ && signature_.effects.empty();
    return is_exact && footprint.is_padding.empty() && !signature_.gives_up && executable_.device().is_one_cpu() &&
           executable_.device().platform().client().can_borrow(target.update.destination);
  }

  void pad_arrays() {
    for (size_t parameter = 0; const size_t input : signature_.parameters) {
      const size_t bytes = executable_.parameters()[parameter++].shape.bytes();
      if (!padded_.contains(input)) continue;
      auto& [elements, copy] = padded_.at(input);
      addresses_[input] = (copy = with_padding(elements, bytes)).data();
    }
  }

  void prepare(Target& target) {
    backend::Update& update = target.update;
    target.is_resident = find_array(update.destination) != nullptr;
    if (target.is_resident && signature_.inputs[target.input].is_padded) {
      throw Mismatch{Mismatch::Kind::kPlacement, target.input,
                     "is on the device, where an array of varying size cannot be changed"};
    }
    target.is_lent = !target.is_resident && can_lend(target);
    if (target.is_resident || target.is_lent || !update.footprint->needs_original()) return;
    const size_t bytes = executable_.results()[update.result].shape.bytes();
    const formats::Bytes padded =
        bytes > update.bytes ? with_padding({update.destination, 0, update.bytes}, bytes) : formats::Bytes{};
    const char* const elements = bytes > update.bytes ? padded.data() : update.destination;
    target.original = backend::copy_original(*update.footprint, {elements, bytes});
    addresses_[target.input] = update.original = target.original.data();
  }

  SharedArray argument(size_t parameter) const {
    if (!held_.empty() && held_[parameter]) return held_[parameter];
    const size_t input = signature_.parameters[parameter];
    const backend::Layout& layout = executable_.parameters()[parameter];
    const backend::Device& device = executable_.device();
    SharedArray array = is_array(input) ? find_array(addresses_[input]) : nullptr;
    if (!array) {
      using enum runtime::Loan;
      const auto target = std::ranges::find(targets_, input, &Target::input);
      const bool is_lent = target != targets_.end() && target->is_lent;
      const runtime::Loan loan = is_lent ? kToWrite : layout.shape.bytes() >= kSmallestBorrowed ? kToRead : kNone;
      return std::make_shared<backend::Array>(to_device(device, layout, addresses_[input], loan));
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
  bool is_interruptible_;
  std::vector<const void*> addresses_;                            // by input
  std::map<size_t, std::pair<Elements, formats::Bytes>> padded_;  // by input: those of varying size, and their copies
  std::vector<ArrayLocks::Use> uses_;
  std::vector<Target> targets_;
  Object gave_up_ = nullptr;
};

}  // namespace

Launched launch(const Runnable& program, const std::vector<Bound>& inputs, Purpose purpose, const Starter& starter) {
  Launch run(program, inputs, purpose);
  std::vector<backend::Array> results;
  collecting_if_full([&] { starter([&] { results = run.start(); }); });
  if (!run.gave_up()) run.update_host(results);
  return {std::move(results), run.gave_up()};
}

}  // namespace offload::julia

#include "core/julia/rebuild.h"

#include <algorithm>
#include <utility>

#include "core/julia/device.h"
#include "core/julia/unseen_memory.h"

namespace offload::julia {
namespace {

using signature::Mutable;
using signature::Recipe;
using Kind = Recipe::Kind;

constexpr int64_t kSmallMemory = 4096;  // bytes

// Whether an object may hold stand-ins, because it will be within an OnDevice.
enum class Side : uint8_t { kHost, kDevice };

// In bytes. A smaller result is copied.
constexpr size_t kLeastAdopted = size_t{1} << 14;

class Rebuilder {
 public:
  Rebuilder(Roots& roots, const signature::Signature& signature, const std::vector<Mutable>& mutables,
            const std::vector<Bound>& inputs, std::vector<backend::Array> results, Purpose purpose)
      : roots_(roots),
        signature_(signature),
        mutables_(mutables),
        inputs_(inputs),
        results_(std::move(results)),
        purpose_(purpose),
        made_(mutables.size()),
        sides_(mutables.size(), Side::kHost) {
    // An update may give an Array other elements, but recipes mean the ones that it had.
    for (size_t i = 0; i < made_.size(); ++i) {
      const std::optional<size_t>& input = mutables[i].input;
      if (!input) continue;
      made_[i] = is_window(mutables[i]) ? roots.field(inputs[*input].object, 0) : inputs[*input].object;
    }
  }

  void update_inputs() {
    const auto is_changed_resident = [&](const Mutable& object) {
      return is_resident(object) && !object.slots.empty();
    };
    const std::vector<bool> holds =
        std::ranges::any_of(mutables_, is_changed_resident) ? find_holders_of_stand_ins() : std::vector<bool>();
    visit_homes(callbacks().link_home);
    // The host's objects go first, so that whatever they share with the device's is made on the host.
    for (const Side side : {Side::kHost, Side::kDevice}) {
      for (size_t i = 0; i < made_.size(); ++i) {
        const Mutable& object = mutables_[i];
        const Side own = is_changed_resident(object) && holds[*object.input] ? Side::kDevice : Side::kHost;
        if (object.input && own == side) update_slots(object, made_[i], side);
      }
    }
    visit_homes(callbacks().refresh_from_home);
  }

  Object make(const Recipe& recipe, Side side) {
    switch (recipe.kind) {
      case Kind::kUndefined:
        return nullptr;
      case Kind::kConstant:
        return recipe.object;
      case Kind::kScalar: {
        const int64_t bits = scalar(recipe.index);
        return roots_.from_bytes(recipe.object, &bits);
      }
      case Kind::kStruct:
        return construct(recipe.object, make_parts(recipe, side));
      case Kind::kMemoryRef:
        return make_ref(recipe.object, make_parts(recipe, side));
      case Kind::kMutable:
        return make_mutable(recipe.index, side);
      case Kind::kCall: {
        const Objects call = make_parts(recipe, Side::kHost);
        return roots_.call(call[0], std::span(call).subspan(1));
      }
      case Kind::kChoice:
        return make(recipe.parts.at(static_cast<size_t>(scalar(recipe.index))), side);
      case Kind::kThrow:
        break;
    }
    throw Thrown{make(recipe.parts[0], Side::kHost), recipe.parts.size() > 1 ? frames(recipe.parts[1]) : nullptr};
  }

 private:
  // Calls a function of each input that has moved into a pool, and of its home.
  void visit_homes(Object function) {
    for (size_t i = 0; i < made_.size(); ++i) {
      const Object home = mutables_[i].input ? make(mutables_[i].home, Side::kHost) : nullptr;
      if (home && home != nothing()) roots_.call(function, {made_[i], home});
    }
  }

  Object frames(const Recipe& number) {
    Objects rows;
    const auto trace = static_cast<size_t>(jl_unbox_int64(raw(make(number, Side::kHost))));
    for (const auto& [method, source, statement] : signature_.traces.at(trace)) {
      rows.push_back(roots_.list(Objects{method, source, roots_.integer(static_cast<int64_t>(statement) + 1)}));
    }
    return roots_.list(rows);
  }

  bool is_resident(const Mutable& object) const { return object.input && inputs_[*object.input].is_resident; }

  // Whether one result has the very bytes of a Memory.
  static bool is_plain(const Mutable& object) {
    return object.data.size() == 1 && handle(jl_tparam1(object.type)) == object.data[0].type;
  }

  // Whether an input is the elements of an Array.
  bool is_window(const Mutable& object) const {
    return signature_.inputs[*object.input].source == signature::Input::Source::kStorage;
  }

  int64_t scalar(size_t result) const {
    int64_t bits = 0;
    to_host(results_[result], &bits);
    return bits;
  }

  Objects make_parts(const Recipe& recipe, Side side) {
    Objects parts;
    parts.reserve(recipe.parts.size());
    for (const Recipe& part : recipe.parts) parts.push_back(make(part, side));
    return parts;
  }

  // A loaded program has a function in place of a type, which decides from the fields what it can make.
  static bool is_type(Object object) { return jl_is_datatype(raw(object)); }

  Object construct(Object type, const Objects& fields) {
    return is_type(type) ? roots_.construct(type, fields) : roots_.call(type, {roots_.vector(fields)});
  }

  Object make_by_function(size_t index, Side side) {
    const Mutable& object = mutables_[index];
    const Object blank = made_[index] = roots_.call(object.type, {});
    Objects fields;
    for (const auto& [position, recipe] : object.slots) fields.push_back(make(recipe, side));
    return made_[index] = roots_.call(object.type, {roots_.vector(fields), blank});
  }

  // This and `store` do the usual case themselves, since each array that a call returns needs them.
  Object make_ref(Object type, const Objects& parts) {
    if (!type || jl_unbox_int64(raw(parts[0])) != 0 || !jl_is_genericmemory(raw(parts[1])) ||
        elements_of(parts[1]).bytes == 0) {
      return roots_.call(callbacks().new_ref, parts);
    }
    auto* memory = reinterpret_cast<jl_genericmemory_t*>(parts[1]);
    return roots_.keep(jl_new_memoryref(raw(type), memory, memory->ptr));
  }

  // The user may still hold an object that is within an OnDevice, such as an argument that an earlier call returned.
  // One that has a stand-in already cannot be such, and only that kind is given others.
  std::vector<bool> find_holders_of_stand_ins() const {
    std::vector<bool> holds(inputs_.size());
    for (size_t i = inputs_.size(); i-- > 0;) {
      const signature::Input& input = signature_.inputs[i];
      if (!input.is_part() || !inputs_[i].is_resident || inputs_[i].is_wrapped) continue;
      const bool is_storage = input.source == signature::Input::Source::kStorage;
      if (holds[i] || (is_storage && find_array(elements_of(inputs_[i].object).data))) holds[input.parent] = true;
    }
    return holds;
  }

  // `target` is the object, or a MemoryRef to its elements.
  void update_slots(const Mutable& object, Object target, Side side) {
    for (size_t i = 0; const auto& [index, recipe] : object.slots) {
      const Bound& old = inputs_[object.slot_inputs[i++]];
      Object value = make(recipe, old.is_wrapped ? Side::kDevice : side);
      if (!value || (old.object && jl_egal(raw(value), raw(old.object)))) continue;
      if (old.is_wrapped) value = roots_.call(callbacks().on_device, {value});
      store(target, index, value);
    }
  }

  void store(Object target, size_t index, Object value) {
    if (jl_is_array(raw(target)) && handle(jl_field_type(datatype(type_of(target)), index)) == type_of(value)) {
      return jl_set_nth_field(raw(target), index, raw(value));
    }
    roots_.call(callbacks().store, {target, roots_.integer(static_cast<int64_t>(index) + 1), value});
  }

  Object make_mutable(size_t index, Side side) {
    const Mutable& object = mutables_[index];
    if (is_resident(object) && side == Side::kHost) {
      return roots_.call(callbacks().host_copy, {inputs_[*object.input].object, object.type});
    }
    // A stand-in is found by its first element, so an Array of only some of its elements cannot be one.
    const bool is_cut = is_resident(object) && is_window(object) && !object.is_whole;
    if (is_cut || (purpose_ == Purpose::kSection && object.input && (side == Side::kHost || !object.is_whole))) {
      roots_.call(callbacks().settle, {inputs_[*object.input].object});
    }
    if (made_[index]) {
      if (made_[index] == object.type) throw Thrown{roots_.call(callbacks().unfinished, {object.type})};
      if (side == Side::kHost && std::exchange(sides_[index], side) == Side::kDevice) {
        roots_.call(callbacks().settle, {made_[index]});
      }
      return made_[index];
    }
    sides_[index] = side;
    if (const Object home = make(object.home, Side::kHost); home && home != nothing())
      return made_[index] = roots_.call(callbacks().from_home, {object.type, home});
    if (object.extent) return made_[index] = used_part(object);
    if (!is_type(object.type)) return make_by_function(index, side);
    if (side == Side::kDevice && object.is_whole && is_plain(object)) {
      if (const Object stand_in = make_stand_in(object)) return made_[index] = stand_in;
    }
    if (const Object adopted = is_plain(object) ? adopt(object) : nullptr) return made_[index] = adopted;
    // The object exists before its parts do, since they may refer to it.
    const Object made = made_[index] = jl_is_genericmemory_type(raw(object.type))
                                           ? new_memory(object.type, object.length)
                                           : roots_.keep(jl_new_struct_uninit(datatype(object.type)));
    if (is_plain(object)) {
      to_host(results_[object.data[0].result], elements_of(made).data);
    } else if (!object.data.empty()) {
      fill_mixed(object, made);
    } else if (!object.stored.empty()) {
      std::ranges::copy(object.stored, elements_of(made).data);
    }
    for (const auto& [position, recipe] : object.slots) {
      if (const Object value = make(recipe, side)) store(made, position, value);
    }
    return made;
  }

  // An exception's Memory has a length, but no room.
  Object used_part(const Mutable& object) {
    const Object memory = new_memory(object.type, scalar(*object.extent));
    const Elements elements = elements_of(memory);
    const backend::Array& result = results_[object.data[0].result];
    const size_t bytes = std::min(elements.bytes, result.shape().bytes());
    count(Counter::kBytesToHost, bytes);
    const CollectorFree scope;
    if (bytes > 0) result.read([&](const char* room) { std::copy_n(room, bytes, elements.data); });
    return memory;
  }

  // Null if there are no elements. A section's may become an ordinary array, whose size the collector must see.
  Object make_stand_in(const Mutable& object) {
    backend::Array& result = results_[object.data[0].result];
    if (result.shape().bytes() == 0) return nullptr;
    if (purpose_ != Purpose::kSection) {
      if (const Object unseen = attach_unseen(roots_, object.type, object.length, result)) return unseen;
    }
    const Object memory = new_memory(object.type, object.length);
    attach_array(memory, std::move(result));
    return memory;
  }

  // Only a large one can be refused, with an exception that has to be caught in Julia.
  // A Memory that has the result's own bytes, which Julia then counts and frees as it does any others.
  Object adopt(const Mutable& object) {
    const size_t number = object.data[0].result;
    const auto shares = [&](const Mutable& other) {
      return std::ranges::count(other.data, number, &Mutable::Data::result) > 0;
    };
    if (results_[number].shape().bytes() < kLeastAdopted || !results_[number].device().is_one_cpu() ||
        std::ranges::count_if(mutables_, shares) > 1)
      return nullptr;
    void* const elements = take_to_host(results_[number]);
    return elements ? roots_.keep(jl_ptr_to_genericmemory(raw(object.type), elements,
                                                          static_cast<size_t>(object.length), /*own_buffer=*/1))
                    : nullptr;
  }

  Object new_memory(Object type, int64_t length) {
    const jl_datatype_layout_t* layout = datatype(type)->layout;
    if (layout && length <= kSmallMemory / (int64_t{layout->size} + 1)) {
      return roots_.keep(jl_alloc_genericmemory(raw(type), static_cast<size_t>(length)));
    }
    return roots_.call(callbacks().new_memory, {type, roots_.integer(length)});
  }

  void fill_mixed(const Mutable& object, Object memory) {
    const auto download = [&](size_t result) {
      std::vector<char> bytes(results_[result].shape().bytes());
      to_host(results_[result], bytes.data());
      return bytes;
    };
    const std::vector<char> tags =
        object.tags ? download(*object.tags) : std::vector<char>(static_cast<size_t>(object.length));
    for (char tag = 0; const auto& [type, result] : object.data) {
      const std::vector<char> bytes = download(result);
      for (size_t i = 0; i < tags.size(); ++i) {
        if (tags[i] == tag) store(memory, i, roots_.from_bytes(type, bytes.data() + i * (bytes.size() / tags.size())));
      }
      ++tag;
    }
  }

  Roots& roots_;
  const signature::Signature& signature_;
  const std::vector<Mutable>& mutables_;
  const std::vector<Bound>& inputs_;
  std::vector<backend::Array> results_;
  Purpose purpose_;
  Objects made_;
  std::vector<Side> sides_;  // of the new ones among those
};

void give_back(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const signature::Input& input = signature.inputs[i];
    if (input.source == signature::Input::Source::kCall && input.name) roots.call(input.name, {inputs[i].object});
  }
}

}  // namespace

std::string replay(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs,
                   const kernels::Record& record, Purpose purpose) {
  const signature::Effect& effect = signature.effects.at(record.effect);
  const backend::Device& cpu = backend::Device::open("cpu");
  std::vector<backend::Array> operands;
  for (const char* next = record.bytes.data(); const ir::Type& type : effect.operands) {
    next += operands.emplace_back(backend::Array::upload(cpu, {backend::shape_of(type)}, next)).shape().bytes();
  }
  const Roots::Scope scope(roots);
  const Object answer =
      Rebuilder(roots, signature, effect.mutables, inputs, std::move(operands), purpose).make(effect.call, Side::kHost);
  if (effect.kind != signature::Effect::Kind::kQuestion) return {};
  return {reinterpret_cast<const char*>(answer), jl_datatype_size(type_of(answer))};
}

Object rebuild(Roots& roots, const signature::Signature& signature, const std::vector<Bound>& inputs,
               std::vector<backend::Array> results, Purpose purpose, const std::function<void()>& finish_effects) {
  Rebuilder rebuilder(roots, signature, signature.mutables, inputs, std::move(results), purpose);
  if (purpose != Purpose::kTrial) {
    rebuilder.update_inputs();
    give_back(roots, signature, inputs);
    finish_effects();
  }
  const bool stays = purpose == Purpose::kSection || std::ranges::any_of(inputs, &Bound::is_resident);
  return rebuilder.make(signature.outcome, stays ? Side::kDevice : Side::kHost);
}

}  // namespace offload::julia

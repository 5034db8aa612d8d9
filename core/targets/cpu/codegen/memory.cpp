#include "core/targets/cpu/codegen/memory.h"

#include <algorithm>
#include <limits>

#include "core/targets/cpu/codegen/schedule.h"

namespace offload::cpu {
namespace {

using namespace ir;
using enum Function;

constexpr int64_t kLeastSharedCopy = int64_t{1} << 18;

bool is_near(Stride stride) {
  return stride && stride != 0 && *stride >= -kMostShuffledStride && *stride <= kMostShuffledStride;
}

// The run of memory from the lowest lane's element to the highest's.
struct Window {
  int64_t start = 0;           // from the first lane's position
  std::vector<int> places;     // by lane
  std::vector<int> occupants;  // by place: the lane, or -1

  Window(int64_t stride, int lanes)
      : start(std::min<int64_t>(stride * (lanes - 1), 0)),
        occupants(static_cast<size_t>(std::abs(stride) * lanes), -1) {
    for (int lane = 0; lane < lanes; ++lane) {
      occupants[static_cast<size_t>(places.emplace_back(lane * stride - start))] = lane;
    }
  }
};

Value from_memory(Arithmetic& math, const Value& x, Element element) {
  return element == Element::kI1 ? math(kUlt, constant(Element::kI8, 0), x) : x;
}

Value to_memory(Arithmetic& math, const Value& x) { return math.convert(x, in_memory(x.element), true); }

}  // namespace

const std::string& Memory::variable(size_t slot) {
  if (!variables_.contains(slot)) {
    variables_[slot] = out_.in_prologue([&] {
      const std::string first = locate_(slot);
      std::string name = out_.assign("alloca ptr");
      out_.write("store ptr {}, ptr {}", first, name);
      return name;
    });
  }
  return variables_.at(slot);
}

Value Memory::all_lanes(const Access& access) {
  if (!access.stride || access.lanes == 1) return access.position;
  return math_(kAdd, access.position, Arithmetic::steps(Element::kI64, *access.stride, access.lanes));
}

void Memory::confine(Access& access) {
  if (!access.is_inside) {
    const Value fits = math_(kUlt, all_lanes(access), integer(access.vector.count()));
    access.mask = access.mask ? math_(kAnd, *access.mask, fits) : fits;
  }
  if (access.mask) access.mask = math_.splat(*access.mask, access.lanes);
}

std::string Memory::pointer(const Access& access, const Value& position) {
  return out_.assign("getelementptr {}, ptr {}, {}", type_name(in_memory(access.vector.element)), address(access.slot),
                     position);
}

// Twice as many positions of 32 bits fit in a register.
std::string Memory::pointers(const Access& access) {
  const bool is_short = access.vector.count() <= std::numeric_limits<int32_t>::max();
  return pointer(access, math_.convert(all_lanes(access), is_short ? Element::kI32 : Element::kI64, false));
}

Value Memory::load(Access access) {
  const Element element = in_memory(access.vector.element);
  const std::string type = type_name(element, access.lanes);
  confine(access);
  Value loaded{{}, element, access.lanes};
  const auto load_one = [&] {
    return Value{out_.assign("load {}, ptr {}, align 1, {}", type, pointer(access, access.position), tag(access)),
                 element};
  };
  if (access.lanes == 1 && access.mask) {
    const Routine::Variable result = out_.variable(constant(element, 0));
    out_.branch(*access.mask, [&] { out_.set(result, load_one()); }, {}, Routine::Odds::kLikely);
    loaded = out_.get(result);
  } else if (access.lanes == 1) {
    loaded = load_one();
  } else if (is_near(access.stride)) {
    loaded = load_near(access);
  } else {
    loaded.name = out_.assign("call {0} @llvm.masked.gather(<{1} x ptr> align 1 {2}, {3}, {0} zeroinitializer), {4}",
                              type, access.lanes, pointers(access),
                              access.mask.value_or(constant(Element::kI1, 1, access.lanes)), tag(access));
  }
  return from_memory(math_, loaded, access.vector.element);
}

Value Memory::load_near(const Access& access) {
  const Window window(*access.stride, access.lanes);
  const std::string at = pointer(access, math_(kAdd, access.position, integer(window.start)));
  Value run{{}, in_memory(access.vector.element), static_cast<int>(window.occupants.size())};
  if (!access.mask && std::abs(*access.stride) == 1) {
    run.name = out_.assign("load {}, ptr {}, align 1, {}", run.type(), at, tag(access));
  } else {
    const Value mask = math_.shuffle(access.mask.value_or(constant(Element::kI1, 1, access.lanes)), window.occupants);
    run.name = out_.assign("call {0} @llvm.masked.load(ptr align 1 {1}, {2}, {0} zeroinitializer), {3}", run.type(), at,
                           mask, tag(access));
  }
  return access.stride == 1 ? run : math_.shuffle(run, window.places);
}

void Memory::store(Access access, const Value& value) {
  confine(access);
  const Value stored = to_memory(math_, math_.splat(value, access.lanes));
  const auto store_one = [&] {
    out_.write("store {}, ptr {}, align 1, {}", stored, pointer(access, access.position), tag(access));
  };
  if (access.lanes == 1 && access.is_erratic) {
    const std::string either = out_.assign("select {}, ptr {}, ptr {}, !unpredictable !{{}}", *access.mask,
                                           pointer(access, access.position), out_.allocate(8));
    return out_.write("store {}, ptr {}, align 1, {}", stored, either, tag(access));
  }
  if (access.lanes == 1)
    return access.mask ? out_.branch(*access.mask, store_one, {}, Routine::Odds::kLikely) : store_one();
  if (is_near(access.stride)) return store_near(access, stored);
  out_.write("call void @llvm.masked.scatter({}, <{} x ptr> align 1 {}, {}), {}", stored, access.lanes,
             pointers(access), access.mask.value_or(constant(Element::kI1, 1, access.lanes)), tag(access));
}

void Memory::append(Access access, const Value& value) {
  const Value mask = math_.splat(access.mask.value_or(constant(Element::kI1, 1)), access.lanes);
  const Value stored = to_memory(math_, math_.splat(value, access.lanes));
  // Without AVX-512, LLVM aborts on a constant float in the spare lanes.
  const Value spare{"poison", stored.element, access.lanes};
  const Value packed = math_.call("@llvm.experimental.vector.compress", {stored, mask, spare});
  access.stride = 1;
  access.is_inside = false;
  access.mask = math_(kUlt, Arithmetic::steps(Element::kI64, 1, access.lanes), math_.count(mask));
  confine(access);
  store_near(access, packed);
}

void Memory::store_near(const Access& access, const Value& value) {
  const Window window(*access.stride, access.lanes);
  const std::string at = pointer(access, math_(kAdd, access.position, integer(window.start)));
  const Value run = access.stride == 1 ? value : math_.shuffle(value, window.occupants);
  if (!access.mask && std::abs(*access.stride) == 1)
    return out_.write("store {}, ptr {}, align 1, {}", run, at, tag(access));
  const Value mask = math_.shuffle(access.mask.value_or(constant(Element::kI1, 1, access.lanes)), window.occupants);
  out_.write("call void @llvm.masked.store({}, ptr align 1 {}, {}), {}", run, at, mask, tag(access));
}

Value Memory::load(const std::string& address, Element element) {
  const Value loaded{out_.assign("load {}, ptr {}", type_name(in_memory(element)), address), in_memory(element)};
  return from_memory(math_, loaded, element);
}

void Memory::store(const std::string& address, const Value& value) {
  out_.write("store {}, ptr {}", to_memory(math_, value), address);
}

void Memory::copy(const std::string& to, const std::string& from, int64_t bytes) {
  out_.write("call void @llvm.memcpy(ptr {}, ptr {}, i64 {}, i1 false)", to, from, bytes);
}

void Memory::move(const Moves& moves,
                  const std::function<void(const std::string&, const std::string&, int64_t)>& copy_large) {
  for (const auto& [is_swap, to_slot, from_slot] : moves) {
    const Slot& slot = buffers_.slots()[to_slot];
    const std::string to = address(to_slot);
    const std::string from = address(from_slot);
    if (!is_swap) {
      slot.bytes >= kLeastSharedCopy&& copy_large ? copy_large(to, from, slot.bytes) : copy(to, from, slot.bytes);
    } else if (slot.memory == Slot::Memory::kStack) {
      // LLVM makes registers only of memory whose address is fixed.
      const std::string spare = out_.allocate(slot.bytes);
      copy(spare, to, slot.bytes), copy(to, from, slot.bytes), copy(from, spare, slot.bytes);
    } else {
      out_.write("store ptr {}, ptr {}", from, variable(to_slot));
      out_.write("store ptr {}, ptr {}", to, variable(from_slot));
    }
  }
}

}  // namespace offload::cpu

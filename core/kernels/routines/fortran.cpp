#include "core/kernels/routines/fortran.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "core/kernels/routines/library.h"

namespace offload::kernels {
namespace {

constexpr const char* kJulias = "libblastrampoline.so.5";
constexpr const char* kOwn = "libopenblas64_.so.0";

void* find(char prefix, const char* name) {
  static const Library library(Library::is_loaded(kJulias) ? kJulias : kOwn, "Install Offload again.");
  thread_local std::map<std::pair<char, const char*>, void*> known;
  void*& address = known[{prefix, name}];
  if (!address) address = library.address(fmt::format("{}{}_64_", prefix, name));
  return address;
}

// Each argument is a word, and the caller takes them off the stack, so a routine may be given more than it reads.
template <class... Pointers>
void invoke(void* routine, Pointers... arguments) {
  reinterpret_cast<void (*)(Pointers...)>(routine)(arguments...);
}

}  // namespace

void FortranCall::add(int64_t integer) {
  cells_.at(count_)[0] = integer;
  add(&cells_[count_]);
}

void FortranCall::add(Matrix matrix) { add(matrix.data), add(std::max<int64_t>(matrix.rows, 1)); }

void FortranCall::add(Work work) {
  workspaces_.emplace_back(count_, work.kind);
  add(int64_t{0}), add(int64_t{-1});
}

void FortranCall::add(Number number) {
  site_.write_real(&cells_.at(count_), 0, number.value);
  add(&cells_[count_]);
}

void* FortranCall::allocate(int64_t length, Kind kind) {
  const size_t bytes = static_cast<size_t>(std::max<int64_t>(length, 1)) * site_.bytes_of(kind);
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  return blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
}

void FortranCall::run(Name name) {
  const char prefix = site_.is_complex() ? (site_.is_double() ? 'z' : 'c') : (site_.is_double() ? 'd' : 's');
  void* const routine = find(prefix, site_.is_complex() ? name.complex : name.real);
  // After the others, Fortran takes the length of each letter by value.
  std::ranges::fill(std::span(arguments_).subspan(count_), reinterpret_cast<const void*>(1));
  const auto call = [&] { std::apply([&](auto... arguments) { invoke(routine, arguments...); }, arguments_); };
  if (!workspaces_.empty()) call();
  for (const auto& [position, kind] : workspaces_) {
    // The answer is a float, which may have been rounded down.
    constexpr double kMargin = 1 + static_cast<double>(std::numeric_limits<float>::epsilon());
    const Cell& answer = cells_[position];
    int64_t& length = cells_[position + 1][0];
    length = kind == Kind::kInteger ? answer[0] : std::llround(site_.read_real(&answer, 0) * kMargin);
    length = std::max<int64_t>(length, 1);
    arguments_[position] = allocate(length, kind);
  }
  call();
}

}  // namespace offload::kernels

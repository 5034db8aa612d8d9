// How hosts check that they have come to the same collective.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/hosts/group.h"

namespace offload::hosts {

// What one host has come for. It travels as bytes.
struct Intent {
  static Intent of(std::string_view purpose, int64_t program = 0);
  static Intent of(const Transfer& transfer, int64_t program);
  static Intent to_leave() { return of("its end"); }

  bool operator==(const Intent&) const = default;

  std::array<char, 88> purpose = {};  // in the user's terms, cut short and ended by zeros
  int64_t elements = 0;
  int64_t distance = 0;
  int64_t program = 0;
  int64_t to = kNobody;
  int64_t from = kNobody;
};

// `intents` are by rank. Throws a runtime::Error that names two hosts which disagree, if any do.
void require_agreement(std::span<const Intent> intents);

}  // namespace offload::hosts

#include "core/hosts/meeting.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/runtime/types/error.h"

namespace offload::hosts {
namespace {

using runtime::Error;

constexpr std::string_view kSameOrder =
    "Every host must make the same calls in the same order, with arrays of the same type and size.";

std::string partner_name(int64_t host) { return host == kNobody ? "nothing" : std::to_string(host); }

void require_same_program(std::span<const Intent> intents) {
  const auto has_program = [](const Intent& intent) { return intent.program != 0; };
  const auto first = std::ranges::find_if(intents, has_program);
  const auto other = std::ranges::find_if(
      intents, [&](const Intent& intent) { return has_program(intent) && intent.program != first->program; });
  if (other == intents.end()) return;
  throw Error(
      fmt::format("hosts {} and {} have compiled different programs. Give every host the same code, and arguments of "
                  "the same types and sizes. The rank must not be a constant: pass it as an argument, or call "
                  "Offload.join_hosts() in the compiled function.",
                  first - intents.begin(), other - intents.begin()));
}

void require_same_call(const Intent& first, const Intent& other, int64_t host) {
  if (first.purpose != other.purpose || first.elements != other.elements) {
    throw Error(fmt::format("host 0 is at {}, but host {} is at {}. {}", first.purpose.data(), host,
                            other.purpose.data(), kSameOrder));
  }
  if (first.distance != other.distance) {
    throw Error(
        fmt::format("hosts 0 and {} are at the derivatives of different calls. If one host differentiates through a "
                    "call, all must.",
                    host));
  }
}

// The host that `host` names as its `role` must name `host` as its `counterpart`.
void require_partner(std::span<const Intent> intents, int64_t host, int64_t Intent::* role,
                     int64_t Intent::* counterpart) {
  const auto keyword = [](int64_t Intent::* field) { return field == &Intent::to ? "to" : "from"; };
  const int64_t partner = intents[static_cast<size_t>(host)].*role;
  if (partner == kNobody) return;
  const int64_t named = intents[static_cast<size_t>(partner)].*counterpart;
  if (named == host) return;
  throw Error(
      fmt::format("in an exchange, host {} has `{} = {}`, but host {} has `{} = {}`. The two must name each other.",
                  host, keyword(role), partner, partner, keyword(counterpart), partner_name(named)));
}

}  // namespace

Intent Intent::of(std::string_view purpose, int64_t program) {
  Intent intent{.program = program};
  purpose.copy(intent.purpose.data(), intent.purpose.size() - 1);
  return intent;
}

Intent Intent::of(const Transfer& transfer, int64_t program) {
  constexpr std::array kNames = {"a sum", "a gathering", "a shared sum", "an exchange"};
  Intent intent = of(fmt::format("{} of {}{}", kNames.at(static_cast<size_t>(transfer.movement)),
                                 to_string(transfer.type), transfer.distance > 0 ? " for a derivative" : ""),
                     program);
  intent.elements = transfer.type.count();
  intent.distance = transfer.distance;
  intent.to = transfer.to;
  intent.from = transfer.from;
  return intent;
}

void require_agreement(std::span<const Intent> intents) {
  for (int64_t host = 0; const Intent& intent : intents) require_same_call(intents.front(), intent, host++);
  require_same_program(intents);
  for (int64_t host = 0; host < std::ssize(intents); ++host) {
    require_partner(intents, host, &Intent::to, &Intent::from);
    require_partner(intents, host, &Intent::from, &Intent::to);
  }
}

}  // namespace offload::hosts

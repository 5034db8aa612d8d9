#pragma once

#include <concepts>
#include <type_traits>

namespace offload {

template <std::integral T>
constexpr T ceil_div(T n, std::type_identity_t<T> divisor) {
  return (n + divisor - 1) / divisor;
}

}  // namespace offload

// Objects as text, much as Julia shows them.
#pragma once

#include <string>

#include "core/saved/state.h"

namespace offload::saved {

// Large and deep objects are cut short.
std::string show(const State& state, const Item& item);
// The same, but a string or a Symbol is bare.
std::string print(const State& state, const Item& item);

// "ArgumentError: its message", or for an exception with other fields, "DomainError(val = -1.0, msg = ...)".
std::string show_exception(const State& state, const Item& exception);

// The types of the exceptions that a program can throw.
std::vector<std::string> exception_types(const Program& program);

}  // namespace offload::saved

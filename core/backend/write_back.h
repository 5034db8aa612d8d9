// Updating a host array from a program's result, without touching the elements that the program has not written.
#pragma once

#include <span>

#include "core/backend/array.h"
#include "core/formats/bytes.h"
#include "core/signature/footprint.h"

namespace offload::backend {

// The private copy of an array that a program must run on if its footprint `needs_original`.
formats::Bytes copy_original(const signature::Footprint& footprint, std::string_view elements);

struct Update {
  const signature::Footprint* footprint = nullptr;
  size_t result = 0;  // the one with the array's new contents
  size_t length = 0;  // in elements
  char* destination = nullptr;
  size_t bytes = 0;  // of the destination. If the footprint `needs_original`, the result may have padding after them
  const char* original = nullptr;
};

// Waits for the results.
void write_back(const Update& update, std::span<const Array> results);

}  // namespace offload::backend

#pragma once

#include "core/signature/signature.h"

namespace offload::eval {

// Here an Object is a real Julia object. Only the Host looks inside.
using signature::Object, signature::Objects;
using signature::Effect, signature::Input, signature::Mutable, signature::Recipe, signature::Signature;

}  // namespace offload::eval

#include "core/julia/decode.h"

#include <algorithm>
#include <array>

namespace offload::julia {
namespace {

using eval::Operand;
using eval::Statement;
using Kind = Statement::Kind;

constexpr uint32_t kInboundsFlag = 1;
constexpr uint8_t kInline = 1;
constexpr uint8_t kNoInline = 2;

constexpr auto kIgnored = std::to_array<std::string_view>({"meta", "inbounds", "loopinfo", "inline", "noinline",
                                                           "gc_preserve_begin", "gc_preserve_end", "aliasscope",
                                                           "popaliasscope", "code_coverage_effect", "latestworld"});

size_t label(intptr_t from_one) { return static_cast<size_t>(from_one) - 1; }
std::string head_of(jl_value_t* expr) { return text_of(handle(reinterpret_cast<jl_expr_t*>(expr)->head)); }

class Decoder {
 public:
  Decoder(Roots& roots, jl_method_t* method, jl_code_info_t* source) : roots_(roots), method_(method) {
    code_.method = handle(method);
    code_.source = handle(source);
    code_.parameter_count = source->nargs;
    code_.is_variadic = source->isva != 0;
    code_.propagates_inbounds = source->propagate_inbounds != 0;
    // Base's small accessors are inlined without asking to be. Anyone else's keep their checks, which is safe.
    code_.is_inlined =
        source->inlining == kInline || (source->inlining != kNoInline && method->module == jl_base_module);
    for (size_t i = 0; i < jl_array_nrows(source->slotnames); ++i) {
      code_.slot_names.push_back(handle(jl_array_ptr_ref(source->slotnames, i)));
    }
    for (size_t pc = 0; pc < jl_array_nrows(source->code); ++pc) {
      Statement& next = code_.statements.emplace_back(statement(node_at(pc)));
      next.inbounds =
          pc < jl_array_nrows(source->ssaflags) && (jl_array_data(source->ssaflags, uint32_t)[pc] & kInboundsFlag) != 0;
    }
    add_places();
  }

  void add_hidden_reads() {
    for (size_t pc = 0; Statement& next : code_.statements) {
      if (next.kind == Kind::kNothing || next.kind == Kind::kUnsupported) add_reads(node_at(pc), next.operands);
      ++pc;
    }
  }

  eval::Code finish() && { return std::move(code_); }

 private:
  jl_value_t* node_at(size_t pc) const {
    return jl_array_ptr_ref(reinterpret_cast<jl_code_info_t*>(code_.source)->code, pc);
  }

  void add_reads(jl_value_t* node, std::vector<Operand>& reads) const {
    if (jl_is_slotnumber(node) || jl_is_ssavalue(node)) reads.push_back(operand(node));
    if (!jl_is_expr(node)) return;
    // What `GC.@preserve` holds has to live until its end.
    if (head_of(node) == "gc_preserve_end")
      return add_reads(node_at(label(jl_slot_number(jl_exprarg(node, 0)))), reads);
    for (size_t i = head_of(node) == "=" ? 1 : 0; i < jl_expr_nargs(node); ++i) add_reads(jl_exprarg(node, i), reads);
  }

  void add_places() {
    const Object found = roots_.call(callbacks().source_lines, {code_.method, code_.source});
    if (raw(found) == jl_nothing) return;
    ir::Place place = ir::Place::at(text_of(handle(jl_svecref(found, 0))), 0);
    for (const int32_t* lines = jl_array_data(jl_svecref(found, 1), int32_t); Statement& next : code_.statements) {
      place.line = *lines++;
      if (place.line > 0) next.place = place;
    }
  }

  static Statement make(Kind kind, std::vector<Operand> operands = {}, size_t target = Statement::kNone) {
    Statement result;
    result.kind = kind;
    result.operands = std::move(operands);
    result.target = target;
    return result;
  }

  static Statement unsupported(std::string construct) {
    Statement result = make(Kind::kUnsupported);
    result.construct = std::move(construct);
    return result;
  }

  Statement statement(jl_value_t* node) {
    if (jl_is_gotonode(node)) return make(Kind::kGoto, {}, label(jl_gotonode_label(node)));
    if (jl_is_gotoifnot(node)) {
      return make(Kind::kGotoIfNot, {operand(jl_gotoifnot_cond(node))}, label(jl_gotoifnot_label(node)));
    }
    if (jl_is_returnnode(node)) {
      jl_value_t* value = jl_returnnode_value(node);
      return make(Kind::kReturn, {operand(value ? value : jl_nothing)});
    }
    if (jl_is_enternode(node)) {
      Statement enter = make(Kind::kEnter, {}, label(jl_enternode_catch_dest(node)));
      return jl_enternode_scope(node) ? unsupported("a scoped value") : enter;
    }
    if (jl_is_newvarnode(node)) {
      Statement result = make(Kind::kUndefine);
      result.slot = label(jl_slot_number(node));  // the node holds just a SlotNumber, inline
      return result;
    }
    return jl_is_expr(node) ? expression(node) : make(Kind::kMove, {operand(node)});
  }

  Statement expression(jl_value_t* expr) {
    const std::string head = head_of(expr);
    if (head == "call") return make(Kind::kCall, operands(expr));
    if (head == "new") return make(Kind::kNew, operands(expr));
    if (head == "splatnew") return make(Kind::kSplatNew, operands(expr));
    if (head == "isdefined") return make(Kind::kIsDefined, operands(expr));
    if (head == "the_exception") return make(Kind::kException);
    if (head == "static_parameter" || head == "boundscheck") return make(Kind::kMove, {operand(expr)});
    if (head == "pop_exception") return make(Kind::kPopException, {}, label(jl_slot_number(jl_exprarg(expr, 0))));
    if (head == "leave") {
      size_t count = 0;
      for (size_t i = 0; i < jl_expr_nargs(expr); ++i) count += jl_exprarg(expr, i) == jl_nothing ? 0U : 1U;
      return make(Kind::kLeave, {}, count);
    }
    if (head == "=" && jl_is_slotnumber(jl_exprarg(expr, 0))) {
      Statement assignment = statement(jl_exprarg(expr, 1));
      assignment.slot = label(jl_slot_number(jl_exprarg(expr, 0)));
      return assignment;
    }
    if (head == "loopinfo" && jl_expr_nargs(expr) > 0 &&
        handle(jl_exprarg(expr, 0)) == handle(jl_symbol("julia.simdloop"))) {
      return make(Kind::kSimd);
    }
    if (head == "foreigncall") return foreign_call(show(jl_exprarg(expr, 0)));
    if (std::ranges::find(kIgnored, head) != kIgnored.end()) return make(Kind::kNothing);
    return unsupported("the expression `" + show(expr) + "`");
  }

  Statement foreign_call(const std::string& name) {
    const Object replacement = roots_.call(callbacks().in_place_of_c, {roots_.string(name)});
    if (raw(replacement) == jl_nothing) return unsupported("a call to the C function " + name);
    return make(Kind::kCall, {{Operand::Kind::kLiteral, 0, replacement}});
  }

  std::string show(jl_value_t* node) {
    // A C function of some library is written as a tuple of the two.
    if (jl_is_expr(node) && head_of(node) == "call" && jl_expr_nargs(node) == 3) return show(jl_exprarg(node, 1));
    const Operand named = operand(node);
    if (named.kind == Operand::Kind::kVariable) return "behind a pointer";
    return text_of(roots_.call(callbacks().show, {named.name ? named.name : named.object}));
  }

  std::vector<Operand> operands(jl_value_t* expr) {
    std::vector<Operand> all(jl_expr_nargs(expr));
    for (size_t i = 0; i < all.size(); ++i) all[i] = operand(jl_exprarg(expr, i));
    return all;
  }

  Operand operand(jl_value_t* node) const {
    using enum Operand::Kind;
    if (jl_is_slotnumber(node) || jl_is_argument(node)) return {kVariable, label(jl_slot_number(node))};
    if (jl_is_ssavalue(node)) return {kVariable, code_.variable_of(label(jl_slot_number(node)))};
    if (jl_is_globalref(node)) return {kGlobal, 0, handle(jl_globalref_mod(node)), handle(jl_globalref_name(node))};
    if (jl_is_symbol(node)) return {kGlobal, 0, handle(method_->module), handle(node)};
    if (jl_is_quotenode(node)) return {kLiteral, 0, handle(jl_quotenode_value(node))};
    if (jl_is_expr(node) && head_of(node) == "boundscheck") return {kBoundscheck};
    if (jl_is_expr(node) && head_of(node) == "static_parameter") {
      const size_t index = label(jl_unbox_int64(jl_exprarg(node, 0)));
      auto* signature = reinterpret_cast<jl_unionall_t*>(method_->sig);
      for (size_t i = 0; i < index; ++i) signature = reinterpret_cast<jl_unionall_t*>(signature->body);
      return {kStaticParameter, index, nullptr, handle(signature->var->name)};
    }
    return {kLiteral, 0, handle(node)};
  }

  Roots& roots_;
  jl_method_t* method_;
  eval::Code code_;
};

}  // namespace

eval::Code decode(Roots& roots, Object method, Object code_info) {
  return Decoder(roots, reinterpret_cast<jl_method_t*>(method), reinterpret_cast<jl_code_info_t*>(code_info)).finish();
}

eval::Code decode_for_julia(Roots& roots, Object method, Object code_info) {
  Decoder decoder(roots, reinterpret_cast<jl_method_t*>(method), reinterpret_cast<jl_code_info_t*>(code_info));
  decoder.add_hidden_reads();
  return std::move(decoder).finish();
}

}  // namespace offload::julia

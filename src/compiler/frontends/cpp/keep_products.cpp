#include "compiler/frontends/cpp/keep_products.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/SetVector.h>

namespace dc::compiler {
using namespace clang;
namespace {

/// `reinterpret_cast<T&>((T){value})`: a store and a load, which Clang's evaluator refuses to follow.
Expr* through_memory(ASTContext& context, Expr* value) {
  const QualType type = value->getType();
  Expr* copy = new (context)
      CompoundLiteralExpr(value->getBeginLoc(), context.getTrivialTypeSourceInfo(type), type, VK_LValue, value, false);
  copy = ImplicitCastExpr::Create(context, type, CK_LValueBitCast, copy, nullptr, VK_LValue, {});
  return ImplicitCastExpr::Create(context, type, CK_LValueToRValue, copy, nullptr, VK_PRValue, {});
}

bool is_sum(const Stmt* statement) {
  const auto* binary = dyn_cast<BinaryOperator>(statement);
  return binary != nullptr && llvm::is_contained({BO_Add, BO_Sub, BO_AddAssign, BO_SubAssign}, binary->getOpcode());
}

/// The 16-bit types are left out: Clang computes them in `float`, and a store would round them early.
bool is_real_value(const Stmt* statement) {
  const auto* value = dyn_cast<Expr>(statement);
  if (value == nullptr || !value->isPRValue()) return false;
  QualType type = value->getType();
  if (const auto* vector = type->getAs<VectorType>()) type = vector->getElementType();
  return type->isSpecificBuiltinType(BuiltinType::Float) || type->isSpecificBuiltinType(BuiltinType::Double);
}

struct Survey {
  ASTContext& context;
  llvm::DenseSet<const Decl*> seen{};
  llvm::SetVector<Stmt**> operands{};
  SmallVector<VarDecl*> constants{};
  SmallVector<VarDecl*> locals{};

  void visit(Decl* declaration) {
    if (declaration == nullptr || declaration->isTemplated() || !seen.insert(declaration).second) return;
    if (auto* function = dyn_cast<FunctionDecl>(declaration)) {
      if (!function->doesThisDeclarationHaveABody()) return;
      visit(function->getBody(), false);
      if (auto* constructor = dyn_cast<CXXConstructorDecl>(function)) {
        for (CXXCtorInitializer* each : constructor->inits()) visit(each->getInit(), false);
      }
    } else if (auto* variable = dyn_cast<VarDecl>(declaration)) {
      if (variable->getInit() == nullptr) return;
      const bool is_constant = variable->hasGlobalStorage() || variable->isUsableInConstantExpressions(context);
      (is_constant ? constants : locals).push_back(variable);
      visit(variable->getInit(), is_constant);
    } else if (auto* befriended = dyn_cast<FriendDecl>(declaration)) {
      visit(befriended->getFriendDecl());
    } else if (auto* scope = dyn_cast<DeclContext>(declaration)) {
      for (Decl* member : scope->decls()) visit(member);
    }
  }

  /// Keeps its own stack, since a sum of thousands of terms is as deep a tree.
  void visit(Stmt* root, bool is_constant) {
    for (SmallVector<Stmt*> pending{root}; !pending.empty();) {
      Stmt* statement = pending.pop_back_val();
      if (statement == nullptr || isa<ConstantExpr>(statement)) continue;
      if (auto* declarations = dyn_cast<DeclStmt>(statement)) {
        for (Decl* declaration : declarations->decls()) visit(declaration);
      } else if (auto* lambda = dyn_cast<LambdaExpr>(statement)) {
        visit(lambda->getCallOperator());
        llvm::append_range(pending, lambda->capture_inits());
      } else if (auto* argument = dyn_cast<CXXDefaultArgExpr>(statement)) {
        pending.push_back(argument->getExpr());
      } else if (auto* member = dyn_cast<CXXDefaultInitExpr>(statement)) {
        pending.push_back(member->getExpr());
      } else {
        // Clang never announces the implicit constructors of a template.
        if (auto* construction = dyn_cast<CXXConstructExpr>(statement)) visit(construction->getConstructor());
        if (auto* list = dyn_cast<InitListExpr>(statement)) pending.push_back(list->getArrayFiller());
        for (Stmt*& child : statement->children()) {
          if (!is_constant && is_sum(statement)) visit_term(child);
          pending.push_back(child);
        }
      }
    }
  }

  void visit_term(Stmt*& term) {
    if (!is_real_value(term)) return;
    const auto* binary = dyn_cast<BinaryOperator>(term);
    if (binary != nullptr && binary->getOpcode() == BO_Mul) {
      operands.insert(&*term->child_begin());
    } else if (isa<AbstractConditionalOperator>(term)) {
      operands.insert(&term);  // Otherwise a product in it is fused if the condition is a constant, and only then.
    } else if (isa<ParenExpr, CastExpr, UnaryOperator, InitListExpr>(term) ||
               (binary != nullptr && binary->isCommaOp())) {
      for (Stmt*& child : term->children()) visit_term(child);
    }
  }
};

}  // namespace

void keep_products(ASTContext& context, ArrayRef<Decl*> declarations) {
  Survey survey{context};
  for (Decl* declaration : declarations) survey.visit(declaration);

  // Clang remembers a variable's value. A constant needs it now, while the functions that it calls can still be
  // evaluated, and any other variable must forget what a check for warnings has found.
  for (const VarDecl* constant : survey.constants) {
    if (constant->isReferenced() && !constant->getInit()->isValueDependent()) constant->evaluateValue();
  }
  for (const VarDecl* local : survey.locals) {
    if (EvaluatedStmt* memory = local->getEvaluatedStmt()) memory->WasEvaluated = false;
  }
  for (Stmt** operand : survey.operands) *operand = through_memory(context, cast<Expr>(*operand));
}

}  // namespace dc::compiler

/// `objc_msgSend` finds a method and jumps to it with the caller's own arguments, which C++ cannot express. It keeps
/// the integer registers, and the two floating-point ones that methods of the table use.

#if defined(__x86_64__)
// With a struct result its address comes first, and the receiver and the selector move up by one.
asm(R"(
  .macro dc_send name, receiver, selector, uses_stret
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  sub $16, %rsp
  .cfi_adjust_cfa_offset 16
  movsd %xmm0, (%rsp)
  movsd %xmm1, 8(%rsp)
  mov %\receiver, %rdi
  mov %\selector, %rsi
  mov $\uses_stret, %edx
  call dc_double_find_method
  mov %rax, %r11
  movsd (%rsp), %xmm0
  movsd 8(%rsp), %xmm1
  add $16, %rsp
  .cfi_adjust_cfa_offset -16
  .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .endm

  .pushsection .text
  dc_send objc_msgSend, rdi, rsi, 0
  dc_send objc_msgSend_stret, rsi, rdx, 1
  .popsection
)");
#elif defined(__aarch64__)
// The address of a struct result is in x8.
asm(R"(
  .pushsection .text
  .globl objc_msgSend
  .type objc_msgSend, %function
objc_msgSend:
  stp x29, x30, [sp, #-112]!
  mov x29, sp
  stp x0, x1, [sp, #16]
  stp x2, x3, [sp, #32]
  stp x4, x5, [sp, #48]
  stp x6, x7, [sp, #64]
  str x8, [sp, #80]
  stp d0, d1, [sp, #96]
  mov w2, #0
  bl dc_double_find_method
  mov x16, x0
  ldp x0, x1, [sp, #16]
  ldp x2, x3, [sp, #32]
  ldp x4, x5, [sp, #48]
  ldp x6, x7, [sp, #64]
  ldr x8, [sp, #80]
  ldp d0, d1, [sp, #96]
  ldp x29, x30, [sp], #112
  br x16
  .popsection
)");
#else
#error "The double of Metal has no objc_msgSend for this processor."
#endif

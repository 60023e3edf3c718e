#include <dotcompute/ring_kernel.hpp>

#include <cassert>

#include "messages.hpp"

using namespace messages;

DC_KERNEL void add(dc::Message<int> in, dc::Outbox<int> out, int amount) { out.send(*in + amount); }

DC_KERNEL void tally(dc::Message<int> in, dc::State<Tally> seen) {
  ++seen->count;
  seen->last = *in;
  seen->sum += *in;
}

DC_KERNEL void tag(dc::Ring ring, dc::Message<int> in, dc::Outbox<Tagged> out) {
  out.send({static_cast<int>(ring.lane()), *in});
}

/// Sends 0 up to the message; each to its own key, or to all. Then tells how many have been rejected.
DC_KERNEL void count(dc::Ring ring, dc::Message<int> in, dc::Outbox<int> out, dc::State<unsigned> rejected,
                     bool to_all) {
  *rejected = ring.rejected();
  for (auto i = static_cast<int>(ring.resume_point()); i < *in; ++i) {
    if (ring.room() == 0) return ring.suspend(i);
    to_all ? out.broadcast(i) : out.send_to(i, i);
  }
}

DC_KERNEL void unpack(dc::Message<Parcel> in, dc::Outbox<char> firsts, dc::Outbox<Parcel> parcels) {
  firsts.send(in->first);
  parcels.send(*in);
  firsts.send(static_cast<char>(in->last[2]));
}

/// Sends so many numbered notes to each of the receiver's lanes.
DC_KERNEL void produce(dc::Ring ring, dc::Message<unsigned> each, dc::Outbox<Note> out, unsigned first_source,
                       unsigned targets) {
  const auto source = first_source + static_cast<unsigned>(ring.lane());
  for (auto i = static_cast<unsigned>(ring.resume_point()); i < *each * targets; ++i) {
    if (ring.room() == 0) return ring.suspend(i);
    out.send_to(i + source, Note::make(source, i / targets));
  }
}

DC_KERNEL void audit(dc::Message<Note> note, dc::State<Audit> seen) {
  ++seen->received;
  if (!note->is_whole() || note->source >= kMostSources) return static_cast<void>(++seen->torn);
  unsigned& next = seen->next[note->source];
  if (note->number < next) return static_cast<void>(++seen->repeated);
  seen->skipped += note->number - next;
  next = note->number + 1;
}

/// Passes each message on twice, less one.
DC_KERNEL void multiply(dc::Message<int> in, dc::Outbox<int> out) {
  for (int copy = 0; copy < 2 && *in > 0; ++copy) out.send(*in - 1);
}

/// Writes a row, and sends its number to the next lane, which checks it. A message says how many hops are left.
DC_KERNEL void relay_rows(dc::Ring ring, dc::Message<Tagged> in, dc::Outbox<Tagged> out, dc::State<Tally> wrong,
                          dc::Span2D<int> rows) {
  for (dc::Index x = 0; in->lane >= 0 && x < rows.width(); ++x) wrong->count += rows(in->lane, x) != in->value ? 1 : 0;
  wrong->sum += 1;
  if (in->value == 0) return;
  for (dc::Index x = 0; x < rows.width(); ++x) rows(ring.lane(), x) = in->value - 1;
  out.send_to(ring.lane() + 1, {static_cast<int>(ring.lane()), in->value - 1});
}

/// For so many rounds: writes its own cell, waits, adds up all cells, and waits again.
DC_KERNEL void rounds(dc::Ring ring, dc::Message<int> in, dc::Barrier all, dc::State<Tally> seen, dc::Span<int> cells,
                      int first) {
  const auto step = static_cast<int>(ring.resume_point());
  if (step == 2 * *in) return;
  if (step % 2 == 0) {
    cells[first + ring.lane()] = step / 2 + 1;
  } else {
    for (const int cell : cells) seen->count += cell == step / 2 + 1 ? 1 : 0;
  }
  all.wait(step + 1);
}

/// Lane 0 sends lane 1 more than its queue holds before it comes to the barrier.
DC_KERNEL void crowd(dc::Ring ring, dc::Message<int> in, dc::Outbox<int> out, dc::Barrier both) {
  if (ring.resumed()) return;
  for (int i = 0; i < *in; ++i) out.send_to(1, 0);
  both.wait();
}

DC_KERNEL void picky(dc::Message<int> in, dc::Outbox<int> out) {
  out.send(*in);
  assert(*in % 10 != 3);
  for (int i = 0; i < *in / 1000; ++i) out.send(-1);
}

/// Takes time in proportion to the message.
DC_KERNEL void dawdle(dc::Message<int> in, dc::Outbox<unsigned> out) {
  unsigned value = *in;
  for (int i = 0; i < *in; ++i) value = (value ^ (value >> 7U)) * 0x2545F491U + 1;
  out.send(value);
}

/// Lane 0 passes two barriers and then takes its time, while lane 1 sends it more than its queue holds.
DC_KERNEL void linger(dc::Ring ring, dc::Message<int> in, dc::Outbox<int> out, dc::Barrier both,
                      dc::State<unsigned> value) {
  if (*in == 0) return;
  if (ring.resume_point() < 2) return both.wait(ring.resume_point() + 1);
  for (int i = 0; ring.lane() == 0 && i < *in; ++i) *value = (*value ^ (*value >> 7U)) * 0x2545F491U + 1;
  for (int i = 0; ring.lane() == 1 && i < 10; ++i) out.send_to(0, 0);
}

DC_KERNEL void gather(dc::Message<int> index, dc::Span<const int> table, dc::Span<int> found) {
  found[*index] = table[*index];
}

DC_KERNEL void plain(dc::Context ctx, dc::Span<int> values) { values[ctx.global_id.x] += 1; }

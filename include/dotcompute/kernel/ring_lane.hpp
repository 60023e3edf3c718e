/// A lane of a ring kernel. It never waits inside a turn, and keeps in its record all that the next launch needs to go
/// on, so a launch can end whenever no handler is running. Nothing here is for users.
#pragma once

#include <dotcompute/kernel/ring_item.hpp>

#ifdef __DOTCOMPUTE__
#pragma clang system_header

namespace dc::detail::ring {

/// `In` and `Out` are the words of a letter that comes in, and of the longest that goes out.
template <int In, int Out>
class Lane {
 public:
  Lane(const Launch& launch, Word lane)
      : launch_(launch),
        plan_(launch.plan),
        lane_(lane),
        record_(launch.memory.arena + plan_.records + lane * kRecordWords),
        state_(launch.memory.arena + plan_.rooms + lane * plan_.room_words),
        held_(state_ + plan_.state_words),
        posts_(held_ + In) {}

  /// Calls `start(state)` once in the lane's life, and `handle(call, message, state)` for each message.
  template <class Start, class Handle>
  void serve(Start start, Handle handle) {
    if (record_[kPhase] == kUnborn) {
      record_[kPhase] = kIdle;
      start(state_);
    }
    const bool has_recovered = restore();
    launch_.repeat(lane_, has_recovered, [&] {
      bool moves = phase_ == kAtBarrier && leave_barrier();
      if (moves && launch_.has(kDispatched)) return has_met_ = true;
      if (has_met_) return false;
      // One that is terminated empties its inbox even while its last messages wait, and so breaks a cycle.
      if (plan_.mode == kTerminated || (phase_ == kIdle && plan_.mode == kActive)) moves = take() || moves;
      if (phase_ == kReady && plan_.mode != kInactive) {
        moves = true;
        plan_.mode == kActive ? call(handle) : discard();
      }
      if (phase_ == kSending) moves = send() || moves;
      if (!moves && head_ != shown_head_) show_head();
      return moves;
    });
    save();
  }

 private:
  void count(Field field, Word& counter, Word amount = 1) { atomic_store(record_[field], counter += amount); }
  void count_rarely(Field field) { atomic_store(record_[field], record_[field] + 1); }

  /// A trap ends the item. Returns whether that is how its last launch ended; the message is then given up.
  bool restore() {
    calls_ = record_[kCalls];
    processed_ = record_[kProcessed];
    sent_ = record_[kSent];
    refused_ = record_[kRefused];
    head_ = shown_head_ = plan_.inbox.start() + record_[kTaken];
    if (calls_ % 2 != 0) {
      if (plan_.inbox.policy == kBlock) show_head();
      count(kCalls, calls_);
      count_rarely(kErrors);
      return true;
    }
    phase_ = record_[kPhase];
    if (phase_ == kIdle) return false;
    count_ = record_[kPosts];
    next_ = record_[kNextPost];
    route_ = record_[kRoute];
    target_ = record_[kTarget];
    ticket_ = {record_[kHasTicket] != 0, record_[kTicket]};
    is_suspended_ = record_[kIsSuspended] != 0;
    point_ = static_cast<Index>(static_cast<__UINT64_TYPE__>(record_[kResumeHigh]) << 32U | record_[kResumeLow]);
    barrier_ = record_[kBarrier];
    generation_ = record_[kGeneration];
    DC_DETAIL_UNROLL for (int i = 0; i < In; ++i) letter_[i] = held_[i];
    if (next_ < count_) load_post();
    return false;
  }

  void show_head() { atomic_store(*launch_.memory.at(plan_.inbox.head(lane_)), shown_head_ = head_); }

  void save() {
    if (head_ != shown_head_) show_head();
    record_[kPhase] = phase_;
    if (phase_ == kIdle) return;
    record_[kPosts] = count_;
    record_[kNextPost] = next_;
    record_[kRoute] = route_;
    record_[kTarget] = target_;
    record_[kHasTicket] = ticket_.is_held;
    record_[kTicket] = ticket_.position;
    record_[kIsSuspended] = is_suspended_;
    record_[kResumeLow] = static_cast<Word>(point_);
    record_[kResumeHigh] = static_cast<Word>(point_ >> 32);
    record_[kBarrier] = barrier_;
    record_[kGeneration] = generation_;
    DC_DETAIL_UNROLL for (int i = 0; i < In; ++i) held_[i] = letter_[i];
    if (next_ == 0) DC_DETAIL_UNROLL for (int i = 0; i < Out; ++i) posts_[i] = post_[i];
  }

  void load_post() { DC_DETAIL_UNROLL for (int i = 0; i < Out; ++i) post_[i] = posts_[next_ * Out + i]; }

  void acquire() const {
    if (is_native()) {
      if (launch_.has(kAcquires)) fence(Order::Acquire, Scope::Device);
    }
  }
  void release() const {
    if (is_native()) {
      if (launch_.has(kReleases)) fence(Order::Release, Scope::Device);
    }
  }

  bool take() {
    const Queues& inbox = plan_.inbox;
    const bool may_lose = inbox.policy == kDropOldest;
    if (may_lose) head_ = shown_head_ = atomic_load(launch_.memory.arena[inbox.head(lane_)]);
    if (!peek(launch_.memory.at(inbox.slot(lane_, head_)), inbox.lap(head_), letter_)) return false;
    // What its sender wrote to buffers in this launch is visible only in the next.
    if (launch_.has(kDispatched) && launch_.has(kAcquires) && letter_[kSentAt] == plan_.now) return has_met_ = true;
    if (!may_lose) {
      // Producers that wait get room in pieces, or they would take the head's line away for each message.
      atomic_store(record_[kTaken], ++head_ - inbox.start());
      if (inbox.policy != kBlock || head_ - shown_head_ > inbox.capacity / 4) show_head();
    } else if (atomic_compare_exchange(launch_.memory.arena[inbox.head(lane_)], head_, head_ + 1) != head_) {
      return true;
    }
    if (plan_.mode == kTerminated) return count_rarely(kDiscarded), true;
    acquire();
    phase_ = kReady;
    is_suspended_ = false;
    point_ = 0;
    return true;
  }

  void discard() {
    count_rarely(kDiscarded);
    phase_ = kIdle;
  }

  /// After the call's messages have left, so that they do not wait for it.
  void note_latency() {
    const Word sent_at = launch_.has(kDirect) ? launch_.from_host(letter_[kSentAt]) : letter_[kSentAt];
    const Word latency = is_before(taken_at_, sent_at) ? 0 : taken_at_ - sent_at;
    const Word low = record_[kLatencyLow] + latency;
    atomic_store(record_[kLatencyLow], low);
    if (low < latency) count_rarely(kLatencyHigh);
    if (latency > record_[kLatencyMost]) atomic_store(record_[kLatencyMost], latency);
    count_rarely(kSamples);
    taken_at_ = 0;
  }

  template <class Handle>
  void call(Handle& handle) {
    if (letter_[kSentAt] != 0 && !is_suspended_) taken_at_ = launch_.now();
    Call call{lane_, plan_.inbox.count, refused_, is_suspended_, point_, record_ + kCursors, post_, posts_, Out,
              plan_.max_posts};
    count(kCalls, calls_);
    handle(call, letter_ + kEnvelope, state_);
    count(kCalls, calls_);
    if (!call.suspends) count(kProcessed, processed_);
    if (call.count != 0 || call.barrier != 0) release();
    phase_ = kSending;
    count_ = call.count;
    next_ = 0;
    route_ = post_[kFirstRoute] & ~kToAll;
    target_ = 0;
    is_suspended_ = call.suspends;
    point_ = call.next_point;
    barrier_ = call.barrier;
  }

  bool send() {
    constexpr int kMostOffers = 64;  // A broadcast must not keep the launch from ending.
    bool moves = false;
    for (int offers = 0; next_ < count_ && offers < kMostOffers; ++offers) {
      const Offer result = send_one();
      moves = moves || result != Offer::Blocked;
      if (result == Offer::Blocked) break;
    }
    if (taken_at_ != 0) note_latency();
    if (next_ < count_) return moves;
    phase_ = barrier_ != 0 ? kAtBarrier : is_suspended_ ? kReady : kIdle;
    if (barrier_ != 0) arrive();
    return true;
  }

  Offer send_one() {
    const Queues queues = *reinterpret_cast<const Queues*>(launch_.memory.arena + route_);
    const bool is_for_all = (post_[kFirstRoute] & kToAll) != 0;
    if (!is_for_all) target_ = queues.count == 1 ? 0 : post_[kKey] % queues.count;
    Word letter[Out];
    DC_DETAIL_UNROLL for (int i = kEnvelope; i < Out; ++i) letter[i] = post_[i];
    letter[kSentAt] = launch_.has(kDispatched) || sent_ % kTimedOneIn == 0 ? launch_.now() : 0;
    letter[kAddressee] = 0;
    const Offer result = offer(launch_.memory, queues, target_, letter, ticket_);
    if (result == Offer::Again || result == Offer::Blocked) return result;
    if (result == Offer::Rejected) count(kRefused, refused_);

    if (is_for_all && ++target_ < queues.count) return result;
    target_ = 0;
    route_ += kRouteWords;
    if (queues.is_last == 0) return result;
    count(kSent, sent_);
    if (++next_ < count_) load_post();
    route_ = post_[kFirstRoute] & ~kToAll;
    return result;
  }

  void arrive() {
    Word* barrier = launch_.memory.arena + barrier_;
    const Word lanes = barrier[kLine];
    const Word before = atomic_add(*barrier, 1);
    generation_ = before / kOneGeneration;
    if (before % kOneGeneration == lanes - 1) atomic_add(*barrier, kOneGeneration - lanes);
  }

  bool leave_barrier() {
    const bool is_open = atomic_load(launch_.memory.arena[barrier_]) / kOneGeneration != generation_;
    if (!is_open && plan_.mode != kTerminated) return false;
    acquire();
    phase_ = kReady;
    return true;
  }

  const Launch& launch_;
  const Plan& plan_;
  const Word lane_;
  Word* const record_;
  Word* const state_;
  Word* const held_;
  Word* const posts_;

  Word calls_ = 0, processed_ = 0, sent_ = 0, refused_ = 0;
  Word head_ = 0, shown_head_ = 0;
  Word phase_ = kIdle;
  Word letter_[In] = {};
  Word taken_at_ = 0;  ///< Of a timed letter, until its latency is noted.
  bool is_suspended_ = false;
  Index point_ = 0;
  bool has_met_ = false;  ///< It has heard from another lane of this dispatch, and goes on in the next.

  Word post_[Out] = {};
  Word count_ = 0, next_ = 0;
  Place route_ = 0;
  Word target_ = 0;
  Ticket ticket_;
  Place barrier_ = 0;
  Word generation_ = 0;
};

}  // namespace dc::detail::ring
#endif

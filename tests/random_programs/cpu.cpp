// Runs a kernel on the CPU, each thread a coroutine. Inputs come on standard input, and results go to standard output.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#include "prelude.h"

KERNEL kernel(const u32* in, const u32* middle, u32* out, u32* totals, u32 n);

enum State { READY, AT_BARRIER, IN_WARP_CALL, DONE };
struct Thread {
  ucontext_t context;
  State state;
  u32 mask, value, seen[32];
  char stack[1 << 16];
};

u32 THREAD, GROUP;
static Thread threads[THREADS];
static ucontext_t scheduler;
alignas(16) static u32 in[INPUT_WORDS + 1], out[GROUPS * THREADS * RESULTS], totals[TOTALS];

static void wait(State state) {
  threads[THREAD].state = state;
  swapcontext(&threads[THREAD].context, &scheduler);
}

void barrier() { wait(AT_BARRIER); }

const u32* meet(u32 m, u32 v) {
  threads[THREAD].mask = m;
  threads[THREAD].value = v;
  wait(IN_WARP_CALL);
  return threads[THREAD].seen;
}

static void start() {
  kernel(in, in + INPUT_WORDS / 2, out, totals, in[INPUT_WORDS]);
  wait(DONE);
}

static bool release_lanes(Thread* warp, u32 m) {
  for (u32 lane = 0; lane < 32; lane++)
    if (m >> lane & 1 && (warp[lane].state != IN_WARP_CALL || warp[lane].mask != m)) return false;
  for (u32 lane = 0; lane < 32; lane++) {
    if (!(m >> lane & 1)) continue;
    for (u32 other = 0; other < 32; other++) warp[lane].seen[other] = warp[other].value;
    warp[lane].state = READY;
  }
  return true;
}

// False if the threads wait for one another in vain.
static bool run_group() {
  for (Thread& thread : threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack, 0, sizeof thread.stack};
    makecontext(&thread.context, start, 0);
    thread.state = READY;
  }
  for (;;) {
    u32 waiting = 0, done = 0, released = 0;
    for (THREAD = 0; THREAD < THREADS; THREAD++)
      if (threads[THREAD].state == READY) swapcontext(&scheduler, &threads[THREAD].context);
    for (u32 each = 0; each < THREADS; each++) {
      waiting += threads[each].state == AT_BARRIER;
      done += threads[each].state == DONE;
      if (threads[each].state == IN_WARP_CALL) released += release_lanes(threads + (each & ~31), threads[each].mask);
    }
    if (done == THREADS) return true;
    if (waiting == THREADS)
      for (Thread& thread : threads) thread.state = READY;
    else if (!released)
      return false;
  }
}

int main() {
  if (fread(in, sizeof in, 1, stdin) != 1) return 1;
  for (GROUP = 0; GROUP < GROUPS; GROUP++)
    if (!run_group()) return 1;
  fwrite(out, sizeof out, 1, stdout);
  fwrite(totals, sizeof totals, 1, stdout);
}

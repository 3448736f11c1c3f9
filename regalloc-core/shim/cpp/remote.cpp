// The shim, for an allocator that is another process: `compile`, which has started LLVM's program
// and left it one end of a socket. Each message is led by its number of words.

#include "shim.cpp"

#include <llvm/Support/Errno.h>

#include <sys/socket.h>

namespace regalloc::abi {

struct Allocator {
  int Channel;
  std::vector<uint64_t> Answer;

  /// `Call` is `send` or `recv`, either of which may stop short.
  template <typename Function, typename Byte>
  void transfer(Function Call, Byte *Bytes, size_t Words) const {
    for (size_t Left = Words * sizeof(uint64_t); Left != 0;) {
      ssize_t Done = sys::RetryAfterSignal(-1, Call, Channel, Bytes, Left, MSG_NOSIGNAL);
      if (Done <= 0)
        reportFatalUsageError("regalloc: the process that allocates has gone");
      Bytes += Done;
      Left -= Done;
    }
  }

  void send(const uint64_t *Start, size_t Count) const {
    transfer(::send, reinterpret_cast<const char *>(Start), Count);
  }

  void receive(uint64_t *Start, size_t Count) const {
    transfer(::recv, reinterpret_cast<char *>(Start), Count);
  }
};

void regalloc_loaded() {}

Allocator *regalloc_open() {
  const char *Channel = std::getenv("REGALLOC_CHANNEL");
  return new Allocator{Channel ? std::atoi(Channel) : -1, {}};
}

Words regalloc_ask(Allocator *Remote, Words Request) {
  uint64_t Count = Request.Count;
  Remote->send(&Count, 1);
  Remote->send(Request.Start, Count);
  Remote->receive(&Count, 1);
  Remote->Answer.resize(Count);
  Remote->receive(Remote->Answer.data(), Count);
  return {Remote->Answer.data(), Count};
}

void regalloc_close(Allocator *Remote) { delete Remote; }

} // namespace regalloc::abi

// What every question is about, and how to survive one that LLVM cannot answer.

#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

/// The names asked about, each with its number.
using Questions = StringMap<int>;

[[noreturn]] inline void fail(const Twine &Message) {
  errs() << Message << '\n';
  std::exit(1);
}

/// Asks in another process. A back end that is asked what it never expects may crash or loop.
inline std::optional<json::Value> isolated(function_ref<json::Value()> Ask) {
  constexpr unsigned Seconds = 60;
  int Ends[2];
  pid_t Child = pipe(Ends) == 0 ? fork() : -1;
  if (Child < 0)
    fail("cannot start a process");
  if (Child == 0) {
    rlimit NoCore{};
    setrlimit(RLIMIT_CORE, &NoCore);
    close(STDERR_FILENO);
    alarm(Seconds);
    raw_fd_ostream(Ends[1], /*shouldClose=*/true) << Ask();
    _exit(0);
  }
  close(Ends[1]);
  auto Text = MemoryBuffer::getOpenFile(Ends[0], "answer", -1);
  close(Ends[0]);
  int Status = 1;
  waitpid(Child, &Status, 0);
  if (Status != 0 || !Text)
    return std::nullopt;
  return expectedToOptional(json::parse((*Text)->getBuffer()));
}

/// Registers as MIR spells them.
template <typename Range> json::Array names(const TargetRegisterInfo &TRI, const Range &Regs) {
  json::Array Names;
  for (MCRegister Reg : Regs)
    Names.push_back(StringRef(TRI.getName(Reg)).lower());
  return Names;
}

/// One subtarget, with an empty function to try instructions in.
class Subject {
protected:
  explicit Subject(MachineFunction &MF)
      : MF(MF), TRI(*MF.getSubtarget().getRegisterInfo()), TII(*MF.getSubtarget().getInstrInfo()),
        Block(*MF.CreateMachineBasicBlock()) {
    MF.push_back(&Block);
  }

  std::string name(MCRegister Reg) const { return StringRef(TRI.getName(Reg)).lower(); }

  std::string name(const TargetRegisterClass *Class) const {
    return StringRef(TRI.getRegClassName(Class)).lower();
  }

  MachineFunction &MF;
  const TargetRegisterInfo &TRI;
  const TargetInstrInfo &TII;
  MachineBasicBlock &Block;
};

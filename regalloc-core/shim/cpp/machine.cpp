// What LLVM knows about a target as a whole.

#include "shim.h"

#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

namespace regalloc {

Request namesOf(const TargetSubtargetInfo &Target) {
  const TargetInstrInfo &TII = *Target.getInstrInfo();
  const TargetRegisterInfo &TRI = *Target.getRegisterInfo();
  Request Names(RequestKind::Names);
  auto Add = [&](unsigned Count, auto NameOf) {
    std::string Lines;
    for (unsigned Number = 0; Number < Count; ++Number)
      (Lines += NameOf(Number)) += '\n';
    Names.array(Lines);
  };
  Add(TII.getNumOpcodes(), [&](unsigned It) { return TII.getName(It); });
  Add(TRI.getNumRegs(), [&](unsigned It) { return TRI.getName(It); });
  Add(TRI.getNumRegClasses(),
      [&](unsigned It) { return TRI.getRegClassName(TRI.getRegClass(It)); });
  Add(TRI.getNumSubRegIndices(), [&](unsigned It) { return It ? TRI.getSubRegIndexName(It) : ""; });
  std::array<StringRef, MAX_SUBTARGET_FEATURES> Features;
  for (const SubtargetFeatureKV &Feature : Target.getAllProcessorFeatures())
    Features[Feature.Value] = Feature.Key;
  Add(Features.size(), [&](unsigned It) { return Features[It]; });
  return Names;
}

Request registersOf(const TargetRegisterInfo &TRI) {
  Request Registers(RequestKind::Registers);
  Registers.one<uint32_t>(TRI.getNumRegClasses());
  for (const TargetRegisterClass *Class : TRI.regclasses()) {
    Registers.array(Class->getRegisters());
    Registers.one<uint32_t>(TRI.getSpillSize(*Class));
  }
  std::vector<abi::Part> Parts;
  for (uint16_t Whole = 1; Whole < TRI.getNumRegs(); ++Whole)
    for (MCSubRegIndexIterator Part(Whole, &TRI); Part.isValid(); ++Part)
      Parts.push_back({Whole, static_cast<uint16_t>(Part.getSubRegIndex()),
                       static_cast<uint16_t>(Part.getSubReg().id())});
  Registers.array(Parts);
  return Registers;
}

} // namespace regalloc

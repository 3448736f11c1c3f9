// Prints, as JSON, what LLVM knows about a machine.
//
//   probe machine TRIPLE CPU FEATURES < NAMES     registers, classes, masks, the opcodes named, one
//   a
//                                                 line, and how the classes named spill
//   probe draft TRIPLE CPU FEATURES < NAMES       the same without the opcodes' rewrites
//   probe opcodes TRIPLE CPU FEATURES < NAMES     only the opcodes, likewise
//   probe functions TRIPLE CPU FEATURES < MIR     what each function reserves and saves
//
// The name `*` stands for all. A number after an opcode's is for the instance whose folds are
// tried.
//
// It uses only interfaces that every back end has, and it judges nothing.

#include "opcodes.h"
#include "registers.h"

#include <llvm/CodeGen/MIRParser/MIRParser.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

namespace {

json::Array features(const MCSubtargetInfo &Subtarget) {
  json::Array Features;
  for (const SubtargetFeatureKV &F : Subtarget.getEnabledProcessorFeatures())
    Features.push_back(F.Key);
  return Features;
}

/// The features of every processor.
json::Object processors(const TargetMachine &TM) {
  json::Object Processors;
  for (const auto &CPU : TM.getMCSubtargetInfo()->getAllProcessorDescriptions()) {
    std::unique_ptr<MCSubtargetInfo> Subtarget(
        TM.getTarget().createMCSubtargetInfo(TM.getTargetTriple(), CPU.Key, ""));
    Processors[CPU.Key] = features(*Subtarget);
  }
  return Processors;
}

json::Value describeMachine(const TargetMachine &TM, StringRef Names, StringRef Question) {
  LLVMContext Context;
  Module M("probe", Context);
  M.setDataLayout(TM.createDataLayout());
  M.setTargetTriple(TM.getTargetTriple());
  Function *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), {}),
                                 Function::ExternalLinkage, "probe", M);
  // No slot of ours is aligned beyond the stack, so spills must not count on that.
  F->addFnAttr("no-realign-stack");
  MachineModuleInfo MMI(&TM);
  MachineFunction &MF = MMI.getOrCreateMachineFunction(*F);
  Questions Wanted;
  for (StringRef Line : split(Names, '\n')) {
    auto [Name, Number] = Line.split(' ');
    to_integer(Number, Wanted[Name] = 1);
  }
  json::Object Found =
      Opcodes(MF).describe(Wanted, Question == "machine" ? Depth::Assembly : Depth::Operands);
  if (Question == "opcodes")
    return Found;
  json::Object Machine = Registers(MF).describe(
      [&](StringRef Class) { return Wanted.contains("*") || Wanted.contains(Class); });
  Machine["opcodes"] = std::move(Found);
  Machine["processors"] = processors(TM);
  Machine["opcode_count"] = MF.getSubtarget().getInstrInfo()->getNumOpcodes();
  return Machine;
}

/// Whether a register is a run of others, of 32 bits or more each.
bool isTuple(const TargetRegisterInfo &TRI, MCRegister Reg) {
  for (MCSubRegIndexIterator Part(Reg, &TRI); Part.isValid(); ++Part)
    if (TRI.getSubRegIdxOffset(Part.getSubRegIndex()) == 32 && !TRI.isArtificial(Part.getSubReg()))
      return true;
  return false;
}

json::Object describeFunction(const MachineFunction &MF) {
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  BitVector Reserved = TRI.getReservedRegs(MF);
  // Tuples follow from their lanes, and there may be thousands.
  constexpr unsigned Many = 1000;
  for (unsigned Reg : Reserved.set_bits())
    if (TRI.getNumRegs() > Many && isTuple(TRI, Reg))
      Reserved.reset(Reg);
  SmallVector<MCPhysReg> Saved;
  for (const MCPhysReg *Reg = MF.getRegInfo().getCalleeSavedRegs(); *Reg; ++Reg)
    Saved.push_back(*Reg);
  return json::Object{{"reserved", names(TRI, Reserved.set_bits())},
                      {"callee_saved", names(TRI, Saved)},
                      {"features", features(MF.getSubtarget())}};
}

json::Value describeFunctions(const TargetMachine &TM, std::unique_ptr<MemoryBuffer> Text) {
  LLVMContext Context;
  std::unique_ptr<MIRParser> Parser = createMIRParser(std::move(Text), Context);
  std::unique_ptr<Module> M = Parser->parseIRModule();
  MachineModuleInfo MMI(&TM);
  if (!M || Parser->parseMachineFunctions(*M, MMI))
    fail("cannot read the MIR");
  json::Object Functions;
  for (const Function &F : *M)
    if (const MachineFunction *MF = MMI.getMachineFunction(F))
      Functions[F.getName().str()] = describeFunction(*MF);
  return Functions;
}

} // namespace

int main(int Count, char **Arguments) {
  if (Count != 5)
    fail("usage: probe machine|draft|opcodes|functions TRIPLE CPU FEATURES");
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();

  Triple TheTriple(Arguments[2]);
  std::string Error;
  const Target *TheTarget = TargetRegistry::lookupTarget(TheTriple, Error);
  if (!TheTarget)
    fail(Error);
  std::unique_ptr<TargetMachine> TM(
      TheTarget->createTargetMachine(TheTriple, Arguments[3], Arguments[4], {}, Reloc::PIC_));
  StringRef CPU = Arguments[3];
  if (!CPU.empty() && !TM->getMCSubtargetInfo()->isCPUStringValid(CPU))
    fail("LLVM has no processor " + CPU);

  auto Input = MemoryBuffer::getSTDIN();
  if (!Input)
    fail(Input.getError().message());
  StringRef Question = Arguments[1];
  if (Question == "functions")
    outs() << describeFunctions(*TM, std::move(*Input));
  else
    outs() << describeMachine(*TM, (*Input)->getBuffer(), Question);
}

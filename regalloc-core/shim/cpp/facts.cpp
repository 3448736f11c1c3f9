// What a description's policy may ask about a function, under the names that MIR gives it.

#include "shim.h"

#include <llvm/AsmParser/SlotMapping.h>
#include <llvm/CodeGen/MIRYamlMapping.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetFrameLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>
#include <llvm/Target/TargetMachine.h>

namespace regalloc {
namespace {

using TargetRecord = std::unique_ptr<yaml::MachineFunctionInfo>;

/// Adds every scalar below `Node` under its dotted path.
void flatten(yaml::Node *Node, StringRef Path, StringSaver &Saver, Pairs &Fields) {
  SmallString<32> Storage;
  if (auto *Scalar = dyn_cast_or_null<yaml::ScalarNode>(Node)) {
    Fields.push_back({Path, Saver.save(Scalar->getValue(Storage))});
  } else if (auto *List = dyn_cast_or_null<yaml::SequenceNode>(Node)) {
    for (yaml::Node &Item : *List)
      flatten(&Item, Path, Saver, Fields);
  } else if (auto *Map = dyn_cast_or_null<yaml::MappingNode>(Node)) {
    for (yaml::KeyValueNode &Entry : *Map) {
      StringRef Key = cast<yaml::ScalarNode>(Entry.getKey())->getValue(Storage);
      flatten(Entry.getValue(), Saver.save(Path + "." + Key), Saver, Fields);
    }
  }
}

ArrayRef<MCPhysReg> calleeSaved(const MachineFunction &MF) {
  const MCPhysReg *First = MF.getRegInfo().getCalleeSavedRegs(), *End = First;
  while (*End != 0)
    ++End;
  return {First, End};
}

} // namespace

void FactFinder::describe(const MachineFunction &MF, uint64_t LargestCallFrame, bool WithTargetInfo,
                          Request &Out) {
  Arena.Reset();
  Attributes.clear();
  Fields.clear();
  TargetInfo.clear();
  addAttributes(MF);
  addFrame(MF, LargestCallFrame);
  if (WithTargetInfo)
    addTargetInfo(MF);

  Out.array(MF.getTarget().getTargetTriple().str());
  Out.array(keywords(MF.getFunction()));
  Out.array(TargetInfo);
  Out.list(Attributes);
  Out.list(Fields);
  static_assert(sizeof(FeatureBitset) * CHAR_BIT == MAX_SUBTARGET_FEATURES, "it is plain words");
  Out.one(MF.getSubtarget().getFeatureBits());
  Out.array(MF.getRegInfo().getReservedRegs().getData());
  Out.array(calleeSaved(MF));
  Out.one<uint32_t>(MF.getSubtarget().getFrameLowering()->getStackAlign().value());
  Out.one(MF.exposesReturnsTwice());
  Out.one(MF.getFrameInfo().hasTailCall());
}

void FactFinder::addAttributes(const MachineFunction &MF) {
  // A function's own attributes come later, and so override these.
  SmallVector<Module::ModuleFlagEntry> Flags;
  MF.getFunction().getParent()->getModuleFlagsMetadata(Flags);
  for (const Module::ModuleFlagEntry &Flag : Flags)
    if (auto *Number = mdconst::dyn_extract_or_null<ConstantInt>(Flag.Val);
        Number && !Number->isZero())
      Attributes.push_back({Flag.Key->getString(), Saver.save(Twine(Number->getLimitedValue()))});
  const TargetMachine &TM = MF.getTarget();
  if (!TM.getTargetCPU().empty())
    Attributes.push_back({"target-cpu", TM.getTargetCPU()});
  Attributes.push_back({"target-features", TM.getTargetFeatureString()});

  for (const Attribute &Own : MF.getFunction().getAttributes().getFnAttrs()) {
    if (Own.isStringAttribute()) {
      Attributes.push_back({Own.getKindAsString(), Own.getValueAsString()});
    } else {
      StringRef Value = Own.isIntAttribute() ? Saver.save(Twine(Own.getValueAsInt())) : "";
      Attributes.push_back({Attribute::getNameFromAttrKind(Own.getKindAsEnum()), Value});
    }
  }
}

void FactFinder::addFrame(const MachineFunction &MF, uint64_t LargestCallFrame) {
  auto Add = [&](StringRef Path, StringRef Value) { Fields.push_back({Path, Value}); };
  auto Number = [&](StringRef Path, uint64_t Value) { Add(Path, Saver.save(Twine(Value))); };
  auto Flag = [&](StringRef Path, bool Value) { Add(Path, Value ? "true" : "false"); };

  const MachineFrameInfo &Frame = MF.getFrameInfo();
  Number("body.callFrames", LargestCallFrame);
  Flag("callsEHReturn", MF.callsEHReturn());
  Flag("callsUnwindInit", MF.callsUnwindInit());
  Flag("hasEHFunclets", MF.hasEHFunclets());
  Flag("frameInfo.hasCalls", Frame.hasCalls());
  Flag("frameInfo.hasOpaqueSPAdjustment", Frame.hasOpaqueSPAdjustment());
  Flag("frameInfo.hasPatchPoint", Frame.hasPatchPoint());
  Flag("frameInfo.hasStackMap", Frame.hasStackMap());
  Flag("frameInfo.isFrameAddressTaken", Frame.isFrameAddressTaken());
  Number("frameInfo.localFrameSize", Frame.getLocalFrameSize());
  Number("frameInfo.maxAlignment", Frame.getMaxAlign().value());
  Number("frameInfo.maxCallFrameSize",
         Frame.isMaxCallFrameSizeComputed() ? Frame.getMaxCallFrameSize() : UINT32_MAX);
  for (int Object = 0; Object < Frame.getObjectIndexEnd(); ++Object) {
    if (Frame.isDeadObjectIndex(Object))
      continue;
    Add("stack.type", Frame.isVariableSizedObjectIndex(Object) ? "variable-sized" : "default");
    if (Frame.getStackID(Object) == TargetStackID::ScalableVector)
      Add("stack.stack-id", "scalable-vector");
    Number("stack.size", Frame.getObjectSize(Object));
    Number("stack.alignment", Frame.getObjectAlign(Object).value());
  }
}

void FactFinder::addTargetInfo(const MachineFunction &MF) {
  TargetRecord Record(MF.getTarget().convertFuncInfoToYAML(MF));
  raw_string_ostream Stream(TargetInfo);
  yaml::Output Writer(Stream);
  Writer.setWriteDefaultValues(true);
  Writer << Record;

  SourceMgr Sources;
  yaml::Stream Reader(TargetInfo, Sources);
  flatten(Reader.begin()->getRoot(), "machineFunctionInfo", Saver, Fields);
}

/// Only LLVM's printer knows what a calling convention is called.
StringRef FactFinder::keywords(const Function &F) {
  auto [Entry, IsNew] = Conventions.try_emplace(F.getCallingConv());
  if (IsNew) {
    Module Scratch("", F.getContext());
    FunctionType *Signature = FunctionType::get(Type::getVoidTy(F.getContext()), false);
    Function *Example = Function::Create(Signature, Function::ExternalLinkage, "f", Scratch);
    Example->setCallingConv(F.getCallingConv());
    raw_string_ostream Stream(Entry->second);
    Example->print(Stream);
  }
  return Entry->second;
}

std::string FactFinder::amend(MachineFunction &MF, StringRef Yaml) {
  const TargetMachine &TM = MF.getTarget();
  TargetRecord Record(TM.createDefaultFuncInfoYAML());
  yaml::Input Reader(Yaml);
  Reader.setContext(&Reader);
  Reader >> Record;
  if (Reader.error())
    return Reader.error().message();

  if (!Parsing)
    Parsing = std::make_unique<PerTargetMIParsingState>(MF.getSubtarget());
  Parsing->setTarget(MF.getSubtarget());
  SourceMgr Sources;
  Sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(Yaml, "", false), SMLoc());
  SlotMapping NoSlots;
  PerFunctionMIParsingState State(MF, Sources, NoSlots, *Parsing);
  SMDiagnostic Error;
  SMRange Where;
  if (TM.parseMachineFunctionInfo(*Record, State, Error, Where))
    return Error.getMessage().str();
  MF.getRegInfo().freezeReservedRegs();
  return "";
}

} // namespace regalloc

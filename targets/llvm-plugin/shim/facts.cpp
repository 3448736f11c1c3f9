// What a description's policy may ask about a function, under the names that MIR gives it.

#include "shim.h"

#include <llvm/AsmParser/SlotMapping.h>
#include <llvm/CodeGen/MIRYamlMapping.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/YAMLParser.h>
#include <llvm/Target/TargetMachine.h>

namespace regalloc {
namespace {

using TargetRecord = std::unique_ptr<yaml::MachineFunctionInfo>;

/// Adds every scalar below `Node` under its dotted path.
void flatten(yaml::Node *Node, StringRef Path, StringSaver &Saver, std::vector<abi::Pair> &Fields) {
  SmallString<32> Storage;
  if (auto *Scalar = dyn_cast_or_null<yaml::ScalarNode>(Node)) {
    Fields.push_back({text(Path), text(Saver.save(Scalar->getValue(Storage)))});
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

} // namespace

abi::Facts FactFinder::describe(const MachineFunction &MF, bool WithTargetInfo) {
  Arena.Reset();
  Attributes.clear();
  Fields.clear();
  TargetInfo.clear();
  addAttributes(MF);
  addFrame(MF);
  if (WithTargetInfo)
    addTargetInfo(MF);
  return {text(MF.getTarget().getTargetTriple().str()),
          text(keywords(MF.getFunction())),
          text(TargetInfo),
          slice(Attributes),
          slice(Fields),
          slice(MF.getRegInfo().getReservedRegs().getData()),
          MF.exposesReturnsTwice(),
          MF.getFrameInfo().hasTailCall()};
}

void FactFinder::addAttributes(const MachineFunction &MF) {
  // A function's own attributes come later, and so override these.
  const TargetMachine &TM = MF.getTarget();
  if (!TM.getTargetCPU().empty())
    Attributes.push_back({text("target-cpu"), text(TM.getTargetCPU())});
  Attributes.push_back({text("target-features"), text(TM.getTargetFeatureString())});

  for (const Attribute &Own : MF.getFunction().getAttributes().getFnAttrs()) {
    if (Own.isStringAttribute()) {
      Attributes.push_back({text(Own.getKindAsString()), text(Own.getValueAsString())});
    } else {
      StringRef Value = Own.isIntAttribute() ? Saver.save(Twine(Own.getValueAsInt())) : "";
      Attributes.push_back(
          {text(Attribute::getNameFromAttrKind(Own.getKindAsEnum())), text(Value)});
    }
  }
}

void FactFinder::addFrame(const MachineFunction &MF) {
  auto Add = [&](StringRef Path, StringRef Value) { Fields.push_back({text(Path), text(Value)}); };
  auto Number = [&](StringRef Path, uint64_t Value) { Add(Path, Saver.save(Twine(Value))); };
  auto Flag = [&](StringRef Path, bool Value) { Add(Path, Value ? "true" : "false"); };

  const MachineFrameInfo &Frame = MF.getFrameInfo();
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

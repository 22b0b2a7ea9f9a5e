// What a TypeScript module exports, with each member's type, one to a line.
import ts from 'typescript';

const { Alias, Namespace, Type, Value } = ts.SymbolFlags;

export function typesOf(file: string): string[] {
  const program = ts.createProgram([file], {
    strict: true,
    target: ts.ScriptTarget.ESNext,
    module: ts.ModuleKind.NodeNext,
    types: [],
  });
  const checker = program.getTypeChecker();
  const isOwn = (symbol: ts.Symbol) =>
    (symbol.declarations ?? []).some(
      (declaration) =>
        !program.isSourceFileDefaultLibrary(declaration.getSourceFile()) &&
        !(ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.Private),
    ) && !symbol.name.startsWith('#');
  const lines = new Set<string>();

  function list(name: string, type: ts.Type) {
    const flags = ts.TypeFormatFlags.NoTruncation | ts.TypeFormatFlags.InTypeAlias;
    const members = type.isUnion() ? [] : checker.getPropertiesOfType(type).filter(isOwn);
    if (members.length === 0) lines.add(`${name}: ${checker.typeToString(type, undefined, flags)}`);
    for (const signature of type.getConstructSignatures()) {
      lines.add(`new ${name}${checker.signatureToString(signature, undefined, flags)}`);
    }
    for (const member of members) {
      const shown = checker.typeToString(checker.getTypeOfSymbol(member), undefined, flags);
      lines.add(`${name}.${checker.symbolToString(member)}: ${shown}`);
    }
  }

  function listExports(prefix: string, module: ts.Symbol) {
    for (const exported of checker.getExportsOfModule(module)) {
      const symbol = exported.flags & Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = prefix + exported.name;
      if (symbol.flags & Value && !prefix) list(name, checker.getTypeOfSymbol(symbol));
      if (symbol.flags & Type) list(`type ${name}`, checker.getDeclaredTypeOfSymbol(symbol));
      if (symbol.flags & Namespace) listExports(`${name}.`, symbol);
    }
  }

  listExports('', checker.getSymbolAtLocation(program.getSourceFile(file)!)!);
  return [...lines].sort();
}

// $MODEL.
import { checkCompartments, type Differential } from "../../model/model.ts";
import { abbreviates, type ControlRecord, invalid, unquoted, unsupported, type Word, wordsOf } from "./records.ts";

const ATTRIBUTES = ["INITIALOFF", "NOOFF", "NODOSE", "DEFOBSERVATION", "DEFDOSE", "EQUILIBRIUM", "EXCLUDE"];

interface Compartment {
  name?: string;
  attributes: string[];
}

function compartmentOf(words: Word[]): Compartment {
  const compartment: Compartment = { attributes: [] };
  words.forEach(({ text, line }, k) => {
    // A name such as EXC or INI only looks like a shortened attribute.
    const attribute = ATTRIBUTES.find((it) => abbreviates(text, it, k === 0 ? 5 : 3));
    if (attribute === "EQUILIBRIUM") unsupported("An EQUILIBRIUM compartment", line);
    if (attribute) compartment.attributes.push(attribute);
    else if (compartment.name === undefined) compartment.name = unquoted(text).toUpperCase();
    else invalid(`${text} is not an attribute of a compartment`, line);
  });
  return compartment;
}

export function readCompartments(
  records: readonly ControlRecord[],
): Pick<Differential, "compartments" | "defaultDose" | "defaultObservation"> {
  const words = records.flatMap((record) => wordsOf(record, /"[^"]*"|'[^']*'|[()]|[^\s(),=]+/g));
  const listed: Compartment[] = [];
  let stated = 0;
  for (let k = 0; k < words.length; k++) {
    const { text, line } = words[k];
    const number = () =>
      /^\d+$/.test(words[++k]?.text) ? Number(words[k].text) : invalid(`${text} needs a number`, line);
    if (abbreviates(text, "COMPARTMENT")) {
      const next = words[k + 1]?.text ?? "COMP";
      if (next === "(") {
        const first = k + 2;
        while (words[k].text !== ")") if (++k === words.length) invalid("A bracket in $MODEL is not closed", line);
        listed.push(compartmentOf(words.slice(first, k)));
      } else listed.push(compartmentOf(abbreviates(next, "COMPARTMENT") ? [] : [words[++k]]));
    } else if (abbreviates(text, "NCOMPARTMENTS") || /^(NCM|NCOMPS)$/i.test(text)) stated = number();
    else if (abbreviates(text, "NPARAMETERS") || /^NPARAMS$/i.test(text)) number();
    else if (!(abbreviates(text, "NEQUILIBRIUM") || /^I_SS$/i.test(text)) || number() > 0)
      unsupported(`The $MODEL option ${text}`, line);
    checkCompartments(Math.max(stated, listed.length), line);
  }
  while (listed.length < stated) listed.push({ attributes: [] });
  if (listed.length === 0) invalid("$MODEL lists no compartment", records[0].line);
  const first = (test: (compartment: Compartment) => boolean) => listed.findIndex(test) + 1;
  const having = (attribute: string) => first(({ attributes }) => attributes.includes(attribute));
  const named = (wanted: string) => first(({ name }) => name === wanted);
  return {
    compartments: listed.map(({ name, attributes }, k) => ({
      name: name ?? `COMP${k + 1}`,
      initiallyOff: attributes.includes("INITIALOFF"),
    })),
    defaultDose: having("DEFDOSE") || named("DEPOT") || first(({ attributes }) => !attributes.includes("NODOSE")) || 1,
    defaultObservation: having("DEFOBSERVATION") || named("CENTRAL") || 1,
  };
}

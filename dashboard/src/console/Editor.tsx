import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { graphql } from "cm6-graphql";
import { basicSetup } from "codemirror";
import type { GraphQLSchema } from "graphql";
import { useEffect, useEffectEvent, useRef } from "react";

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.definitionKeyword], color: "var(--level-1)" },
  { tag: tags.propertyName, color: "var(--level-2)" },
  { tag: [tags.string, tags.number, tags.bool], color: "var(--level-3)" },
  { tag: [tags.variableName, tags.attributeName], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { padding: "10px 0" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--muted)", paddingLeft: "8px" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "none" },
  ".cm-selectionBackground": { background: "color-mix(in srgb, var(--accent) 22%, transparent) !important" },
  ".cm-tooltip, .cm-panels": {
    background: "var(--raised)",
    color: "var(--text)",
    border: "1px solid var(--line-strong)",
  },
  // The stock underlines are data: images, which the content security policy refuses.
  ".cm-lintRange": { backgroundImage: "none !important", textDecoration: "underline wavy var(--bad)" },
});

/** Left to Chrome, text typed over a selection gets an inline style, which the policy refuses. */
const typeOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    // Chrome's own selection, since the editor learns of a new one a moment later.
    const selection = (view.root as Partial<Pick<Document, "getSelection">>).getSelection?.();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
    if (inputType !== "insertText" || !data || !range || range.collapsed) return false;
    const anchor = view.posAtDOM(range.startContainer, range.startOffset);
    const head = view.posAtDOM(range.endContainer, range.endOffset);
    if (view.state.selection.main.empty) view.dispatch({ selection: { anchor, head } });
    view.dispatch(view.state.replaceSelection(data), { userEvent: "input.type" });
    return true;
  },
});

interface Props {
  schema: GraphQLSchema;
  /** The text to start from. Each new object starts the editor afresh. */
  start: { query: string };
  onChange: (query: string) => void;
  onRun: (query: string) => void;
}

export function Editor({ schema, start, onChange, onRun }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const changed = useEffectEvent(onChange);
  const run = useEffectEvent(onRun);

  useEffect(() => {
    if (!host.current) return;
    // In a shadow root CodeMirror adopts its styles. Elsewhere it writes a <style>, which the policy refuses.
    const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: "open" });
    const editor = new EditorView({
      doc: start.query,
      parent: root,
      root,
      extensions: [
        Prec.highest(keymap.of([{ key: "Mod-Enter", run: ({ state }) => (run(state.doc.toString()), true) }])),
        basicSetup,
        graphql(schema),
        theme,
        syntaxHighlighting(colours),
        EditorView.lineWrapping,
        typeOverSelection,
        EditorView.contentAttributes.of({ "aria-label": "Query", tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && changed(state.doc.toString())),
      ],
    });
    return () => editor.destroy();
  }, [schema, start]);

  return <div ref={host} className="editor" />;
}

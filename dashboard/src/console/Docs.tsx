import {
  getNamedType,
  isEnumType,
  isInputObjectType,
  isInterfaceType,
  isObjectType,
  type GraphQLArgument,
  type GraphQLNamedType,
  type GraphQLSchema,
  type GraphQLType,
} from "graphql";
import { ArrowLeft } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../ui/Button";
import { SearchBox } from "../ui/filters";
import { useParam } from "../ui/hooks";
import { NoMatch } from "../ui/states";

interface Member {
  name: string;
  description?: string | null;
  type?: GraphQLType;
  args?: readonly GraphQLArgument[];
}

function membersOf(type: GraphQLNamedType): readonly Member[] {
  if (isEnumType(type)) return type.getValues();
  return isObjectType(type) || isInterfaceType(type) || isInputObjectType(type) ? Object.values(type.getFields()) : [];
}

const MOST_MATCHES = 60;

function search(schema: GraphQLSchema, text: string): Member[] {
  const types = Object.values(schema.getTypeMap()).filter((type) => !type.name.startsWith("__"));
  const members = types.flatMap((type) =>
    membersOf(type).map((member) => ({ ...member, name: `${type.name}.${member.name}` })),
  );
  return members.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase())).slice(0, MOST_MATCHES);
}

export function Docs({ schema }: { schema: GraphQLSchema }) {
  const [typeName, setTypeName] = useParam("type", { replace: false });
  const [text, setText] = useState("");
  const type = text ? undefined : schema.getType(typeName);
  const roots = [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()].flatMap((root) =>
    root ? [{ name: root.name.toLowerCase(), description: root.description, type: root }] : [],
  );
  const members: readonly Member[] = text ? search(schema, text) : type ? membersOf(type) : roots;

  function open(name: string) {
    setText("");
    setTypeName(name);
  }
  const link = (type: GraphQLType) => (
    <button type="button" className="link" onClick={() => open(getNamedType(type).name)}>
      {String(type)}
    </button>
  );

  return (
    <section className="docs stack" aria-label="Schema">
      <div className="row">
        {type && <IconButton icon={ArrowLeft} label="All of the schema" onClick={() => open("")} />}
        <SearchBox label="Search the schema" value={text} onChange={setText} />
      </div>
      {type && (
        <div>
          <h2>{type.name}</h2>
          <p className="hint">{type.description}</p>
        </div>
      )}
      {text && members.length === 0 && <NoMatch />}
      <ul className="stack">
        {members.map((member) => (
          <li key={member.name}>
            <code>
              <b>{member.name}</b>
              {!!member.args?.length && "("}
              {member.args?.map((argument) => (
                <span key={argument.name} className="argument" title={argument.description ?? undefined}>
                  {argument.name}: {link(argument.type)}
                </span>
              ))}
              {!!member.args?.length && ")"}
              {member.type && <>: {link(member.type)}</>}
            </code>
            <p className="hint">{member.description}</p>
          </li>
        ))}
      </ul>
    </section>
  );
}

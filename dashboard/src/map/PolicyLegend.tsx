import { ShieldCheck } from "lucide-react";
import { Link } from "wouter";
import { withQuery } from "../domain/paths";
import { describeLevel, describeSelector, type Policy } from "../policies/policy";

export function PolicyLegend({ policies }: { policies: Policy[] }) {
  if (policies.length === 0) return null;
  return (
    <div className="stack tight">
      <h2>Policies</h2>
      <p className="hint">A line on the left joins the chats that a policy keeps apart, as its sides A and B.</p>
      <ul className="legend stack tight">
        {policies.map((policy) => (
          <li key={policy.id} data-tone={policy.violation ? "bad" : "accent"}>
            <ShieldCheck className="toned" />
            <Link href={withQuery("/policies", { policy: policy.id })} className="name-link">
              <b className="truncate">{policy.name}</b>
            </Link>
            <span className="hint clamp">
              {policy.violation ??
                `${describeLevel(policy)} for ${describeSelector(policy.first)} (A) and ${describeSelector(policy.second)} (B).`}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}

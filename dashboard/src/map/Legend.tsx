import { LEVELS } from "../domain/vocabulary";

export function Legend() {
  return (
    <ul className="legend stack tight">
      {Object.entries(LEVELS).map(([level, { label, hint, tone }]) => (
        <li key={level} data-tone={tone}>
          <span className="level-mark">{level}</span>
          <b>{label}</b>
          <span className="hint">{hint}</span>
        </li>
      ))}
    </ul>
  );
}

import logo from "./logo.svg";

export function Brand() {
  return (
    <span className="brand">
      <img src={logo} alt="" width={22} height={22} />
      Patchbay
    </span>
  );
}

/** Returns the local date of `time` as `YYYY-MM-DD`. */
export const toLocalDate = (time: Date) =>
  new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

/** Returns the start of the local day that is `dayOffset` days after that of `time`, as an ISO time. */
export const getStartOfDay = (time: Date, dayOffset = 0) =>
  new Date(time.getFullYear(), time.getMonth(), time.getDate() + dayOffset).toISOString();

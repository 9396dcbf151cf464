import { useState } from "react";
import type { Tone } from "./display";
import { formatClockTime } from "./format";
import { useWidth } from "./hooks";
import "./chart.css";

interface Props<Sample> {
  label: string;
  samples: Sample[];
  /** Stacked from the bottom up. */
  series: { label: string; tone: Tone; value: (sample: Sample) => number }[];
  format: (value: number) => string;
  /** The figure in the legend while no bar is pointed at, from all of a series' values. */
  summarize: (values: number[]) => number;
  formatTime?: (at: string) => string;
  height?: number;
  /** Called on a click on a bar. */
  onOpen: (sample: Sample) => void;
}

const MARGIN = { top: 8, bottom: 22, left: 56 };

/** The smallest of 2, 4, 6, 8, 10, 20, 40… that holds `value`, so that half of it is a round number too. */
function ceiling(value: number) {
  const step = 2 * 10 ** Math.floor(Math.log10(value > 0 && value < 1 ? value : Math.max(value - 1, 1)));
  return Math.max(step, Math.ceil(value / step) * step);
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function Chart<Sample extends { at: string }>(props: Props<Sample>) {
  const { label, samples, series, format, summarize, formatTime = formatClockTime, height = 150, onOpen } = props;
  const [width, measure] = useWidth();
  const [pointed, setPointed] = useState<Sample>();
  const heights = (sample: Sample) => series.map(({ value }) => value(sample));
  const top = ceiling(Math.max(0, ...samples.map((sample) => sum(heights(sample)))));
  const slot = (width - MARGIN.left) / samples.length;
  const x = (index: number) => MARGIN.left + index * slot;
  const y = (value: number) => MARGIN.top + (1 - value / top) * (height - MARGIN.top - MARGIN.bottom);
  const barWidth = Math.min(slot * 0.7, 56);
  const labelEvery = Math.ceil(90 / slot);

  return (
    <figure ref={measure} className="chart">
      <figcaption className="row wrap">
        {series.map(({ label, tone, value }) => (
          <span key={label} data-tone={tone}>
            <span className="row hint">
              <span className="dot" />
              {label}
            </span>
            <b>{format(pointed ? value(pointed) : summarize(samples.map(value)))}</b>
          </span>
        ))}
        {pointed && <span className="hint pointed">{formatTime(pointed.at)}</span>}
      </figcaption>
      <svg width="100%" height={height} role="img" aria-label={label} onPointerLeave={() => setPointed(undefined)}>
        {[0, top / 2, top].map((tick) => (
          <g key={tick}>
            <line x1={MARGIN.left} x2="100%" y1={y(tick)} y2={y(tick)} />
            <text x={MARGIN.left - 8} y={y(tick) + 4} textAnchor="end">
              {format(tick)}
            </text>
          </g>
        ))}
        {width > MARGIN.left &&
          samples.map((sample, index) => (
            <g key={sample.at} onPointerEnter={() => setPointed(sample)} onClick={() => onOpen(sample)}>
              <rect className="slot" x={x(index)} width={slot} y={y(top)} height={y(0) - y(top)} />
              {heights(sample).map((value, layer, all) => (
                <rect
                  key={layer}
                  data-tone={series[layer]?.tone}
                  x={x(index) + (slot - barWidth) / 2}
                  width={barWidth}
                  y={y(sum(all.slice(0, layer + 1)))}
                  height={y(0) - y(value)}
                  rx={1}
                />
              ))}
              {index % labelEvery === 0 && x(index + 0.5) < width - 26 && (
                <text textAnchor="middle" x={x(index + 0.5)} y={height - 4}>
                  {formatTime(sample.at)}
                </text>
              )}
            </g>
          ))}
      </svg>
    </figure>
  );
}

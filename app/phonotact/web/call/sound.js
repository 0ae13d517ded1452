// Audio that this browser can play, and the outline of its waveform.

import { callForFile } from "../common/api.js";

const N_PEAKS = 600;
const MAX_OUTLINED_S = 30 * 60; // a browser decodes all of it at once, at about 1 GB an hour
const OUTLINE_RATE = 8000;

/**
 * `peaks` has, for each channel, the loudest sample of each of N_PEAKS parts, from 0 to 1.
 * It is empty if the sound is too long to outline.
 * @typedef {{blob: Blob, duration: number, peaks: number[][]}} Sound
 */

/** The Sound of any audio. The service converts what the browser cannot play, such as GSM. */
export async function loadSound(file, signal) {
  let blob = file;
  let duration = await durationOf(blob);
  if (!duration) {
    ({ blob } = await callForFile("POST", "playable-audio", { form: { audio: file }, signal }));
    duration = await durationOf(blob);
  }
  if (!duration) throw new Error("This browser cannot play the audio.");
  const peaks = duration <= MAX_OUTLINED_S ? await peaksOf(blob).catch(() => []) : [];
  signal.throwIfAborted();
  return { blob, duration, peaks };
}

/** In seconds. 0 if it cannot be played, or states no length and so cannot be sought in. */
async function durationOf(blob) {
  const audio = new Audio(URL.createObjectURL(blob));
  await new Promise((resolve) => (audio.onloadedmetadata = audio.onerror = resolve));
  URL.revokeObjectURL(audio.src);
  return Number.isFinite(audio.duration) ? audio.duration : 0;
}

async function peaksOf(blob) {
  const context = new OfflineAudioContext(1, 1, OUTLINE_RATE);
  const decoded = await context.decodeAudioData(await blob.arrayBuffer());
  return Array.from({ length: decoded.numberOfChannels }, (_, channel) => {
    const samples = decoded.getChannelData(channel);
    const peaks = new Array(N_PEAKS).fill(0);
    for (let k = 0; k < samples.length; k++) {
      const part = Math.floor((k * N_PEAKS) / samples.length);
      peaks[part] = Math.max(peaks[part], Math.abs(samples[k]));
    }
    const loudest = Math.max(...peaks, 0.05);
    return peaks.map((peak) => peak / loudest);
  });
}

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

/**
 * The Sound of a user's file, on the clock of its hits.
 *
 * Browsers seek to the wrong place in many formats, play only the first track, and close up what
 * damage has taken out. So for all but a plain WAV, they get the service's own copy.
 */
export async function loadSound(file, signal) {
  const copy = (await isPlainWav(file)) ? file : await playableCopy(file, {}, signal);
  return soundOf(copy, signal, file);
}

/** The Sound of audio that browsers can be trusted with, such as a copy that the service made. */
export async function soundOf(copy, signal, original = copy) {
  const isTooWide = (await opusChannels(copy)) > 2;
  const blob = isTooWide ? await playableCopy(original, { mono: true }, signal) : copy;
  const duration = await durationOf(blob);
  if (!duration) throw new Error("This browser cannot play the audio.");
  const peaks = duration <= MAX_OUTLINED_S ? await peaksOf(copy).catch(() => []) : [];
  signal?.throwIfAborted();
  return { blob, duration, peaks };
}

async function playableCopy(audio, options, signal) {
  const form = { audio, ...options };
  return (await callForFile("POST", "playable-audio", { form, signal })).blob;
}

/** Whether it is 16-bit PCM in one or two channels, and just as long as its header says. */
async function isPlainWav(file) {
  const { text, view } = await openingOf(file);
  if (!/^RIFF.{4}WAVEfmt .{20}data.{4}/s.test(text)) return false;
  const [format, nChannels, bits] = [20, 22, 34].map((at) => view.getUint16(at, true));
  const isWhole = view.getUint32(40, true) === file.size - 44;
  return format === 1 && nChannels <= 2 && bits === 16 && isWhole;
}

/** 0 unless it is Opus in Ogg. */
async function opusChannels(blob) {
  const { text, view } = await openingOf(blob);
  return text.startsWith("OpusHead", 28) ? view.getUint8(37) : 0;
}

async function openingOf(blob) {
  const bytes = await blob.slice(0, 44).arrayBuffer();
  return { text: String.fromCharCode(...new Uint8Array(bytes)), view: new DataView(bytes) };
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

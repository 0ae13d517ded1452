// Recording from the microphone. One button starts and stops it.

import { oneAtATime } from "../common/actions.js";

/** `take` gets each recording as a file. Gives a function that stops and discards one. */
export function recordWith(control, take) {
  let recorder = null;

  async function start() {
    recorder = new MediaRecorder(await openMicrophone());
    recorder.ondataavailable = ({ data }) => take(new File([data], fileName(data.type)));
    recorder.start();
    show(true);
  }

  function stop() {
    recorder.stop();
    for (const track of recorder.stream.getTracks()) track.stop();
    recorder = null;
    show(false);
  }

  function show(isRecording) {
    control.textContent = isRecording ? "Stop" : "Record";
    control.classList.toggle("recording", isRecording);
  }

  const toggle = oneAtATime(() => (recorder ? stop() : start()));
  control.onclick = (event) => {
    if (event.detail <= 1) toggle(event); // a double click counts once
  };
  return () => {
    if (!recorder) return;
    recorder.ondataavailable = null;
    stop();
  };
}

export async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("The browser allows recording only over HTTPS or on localhost.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } }).catch(() => {
    throw new Error("There is no microphone, or the browser may not use it.");
  });
}

function fileName(type) {
  const moment = new Date().toISOString().slice(0, 19).replaceAll(":", "");
  return `recording-${moment}.${type.match(/\/(\w+)/)?.[1] ?? "webm"}`;
}

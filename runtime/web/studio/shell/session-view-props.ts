/** A view of one session stays mounted while another shows, so that its drafts and running calls survive. */
export interface SessionViewProps {
  sessionId: string;
  /** Only the view that shows holds media, and it reads its data again each time it comes back. */
  isShown: boolean;
}

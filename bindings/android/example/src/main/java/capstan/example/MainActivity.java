package capstan.example;

import android.app.Activity;
import android.content.res.AssetManager;
import android.os.Bundle;
import android.view.Gravity;
import android.widget.TextView;

/** Trains away from the UI thread, and shows the outcome. */
public final class MainActivity extends Activity {
  static {
    System.loadLibrary("trainer");
  }

  private static native String train(AssetManager assets);

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    TextView view = new TextView(this);
    view.setGravity(Gravity.CENTER);
    setContentView(view);
    new Thread(
            () -> {
              String outcome = train(getAssets());
              runOnUiThread(() -> view.setText(outcome));
            })
        .start();
  }
}
